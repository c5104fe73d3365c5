#include "unwind/rules.h"

#include <dwarf.h>

enum { STACK_SIZE = 32, MAX_STEPS = 256 };

struct machine {
    const struct pd_cpu *cpu;
    struct pd_cursor whole, in;
    uint64_t frame_address, stack[STACK_SIZE];
    size_t depth;
    enum pd_step outcome;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_SIZE)
        machine->outcome = PD_STEP_FAILED;
    else
        machine->stack[machine->depth++] =
            machine->cpu->arch->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t pick(struct machine *machine, uint64_t from_top)
{
    if (from_top < machine->depth)
        return machine->stack[machine->depth - 1 - from_top];
    machine->outcome = PD_STEP_FAILED;
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = pick(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct pd_cpu *cpu = machine->cpu;
    if (cpu->granules && number == cpu->arch->granules)
        push(machine, cpu->granules + offset);
    else if (number >= cpu->arch->register_count || !(cpu->known & BIT(number)))
        machine->outcome = PD_STEP_FAILED;
    else
        push(machine, cpu->registers[number] + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t address = pop(machine), value = 0;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        machine->outcome = PD_STEP_FAILED;
    if (machine->outcome == PD_STEP_DONE)
        machine->outcome = pd_load_stack(machine->cpu, address, size, &value);
    push(machine, value);
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
    return machine->cpu->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t binary(struct machine *machine, uint8_t operation)
{
    uint64_t b = pop(machine), a = pop(machine);
    int64_t signed_a = as_signed(machine, a), signed_b = as_signed(machine, b);
    switch (operation) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return signed_a >> MIN(b, 63);
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_lt:
        return signed_a < signed_b;
    default:
        if (operation == DW_OP_mod && b)
            return a % b;
        if (operation == DW_OP_div && b)
            return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
        machine->outcome = PD_STEP_FAILED;
        return 0;
    }
}

/* Moves the top of the stack to below the next `count` entries. */
static void sink(struct machine *machine, size_t count)
{
    uint64_t top = pick(machine, 0);
    if (machine->depth <= count) {
        machine->outcome = PD_STEP_FAILED;
        return;
    }
    uint64_t *place = &machine->stack[machine->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

/* Their numbers come in pairs, of an unsigned and a signed one, for each size and then for LEB128.
 */
static uint64_t take_constant(struct pd_cursor *in, uint8_t operation)
{
    unsigned form = operation - DW_OP_const1u, size = 1U << form / 2;
    if (operation >= DW_OP_constu)
        return pd_leb(in, form % 2);
    uint64_t sign = form % 2 ? BIT(8 * size - 1) : 0;
    return (pd_unsigned(in, size) ^ sign) - sign;
}

/* It counts bytes from its own end. */
static void jump(struct machine *machine, bool is_taken)
{
    int16_t distance = (int16_t)pd_u16(&machine->in);
    uint64_t target = machine->in.at - machine->whole.at + distance;
    if (!is_taken || machine->in.failed)
        return;
    machine->in = machine->whole;
    pd_take(&machine->in, target);
}

static void execute(struct machine *machine, uint8_t operation)
{
    struct pd_cursor *in = &machine->in;
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, take_constant(in, operation));
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx: {
        uint64_t number =
            operation == DW_OP_bregx ? pd_uleb(in) : operation - (uint64_t)DW_OP_breg0;
        return push_register(machine, number, pd_leb(in, true));
    }
    case DW_OP_skip:
    case DW_OP_bra:
        return jump(machine, operation == DW_OP_skip || pop(machine));
    case DW_OP_call_frame_cfa:
        return push(machine, machine->frame_address);
    case DW_OP_dup:
    case DW_OP_over:
        return push(machine, pick(machine, operation == DW_OP_over));
    case DW_OP_pick:
        return push(machine, pick(machine, pd_u8(in)));
    case DW_OP_drop:
        return (void)pop(machine);
    case DW_OP_swap:
    case DW_OP_rot:
        return sink(machine, operation == DW_OP_rot ? 2 : 1);
    case DW_OP_deref:
        return dereference(machine, machine->cpu->arch->word_size);
    case DW_OP_deref_size:
        return dereference(machine, pd_u8(in));
    case DW_OP_plus_uconst:
        return push(machine, pop(machine) + pd_uleb(in));
    case DW_OP_neg:
        return push(machine, -pop(machine));
    case DW_OP_not:
        return push(machine, ~pop(machine));
    case DW_OP_abs: {
        uint64_t value = pop(machine);
        return push(machine, as_signed(machine, value) < 0 ? -value : value);
    }
    case DW_OP_nop:
    case DW_OP_stack_value:
        return;
    default:
        return push(machine, binary(machine, operation));
    }
}

enum pd_step pd_evaluate(const struct pd_cpu *cpu, const uint8_t *expression, size_t length,
                         uint64_t frame_address, uint64_t *result)
{
    struct machine machine = {.cpu = cpu, .frame_address = frame_address};
    machine.in = machine.whole = pd_cursor(expression, length, cpu->stack.swap);
    push(&machine, frame_address);
    for (size_t steps = 0;
         steps < MAX_STEPS && pd_left(&machine.in) && machine.outcome == PD_STEP_DONE; steps++)
        execute(&machine, pd_u8(&machine.in));
    if (machine.outcome != PD_STEP_DONE)
        return machine.outcome;
    *result = pop(&machine);
    return !length || machine.in.failed || pd_left(&machine.in) ? PD_STEP_FAILED : machine.outcome;
}

/* Compilers do not update a register's rule when an epilogue pops it. The slot is then below the
 * stack or, if it is found through the frame pointer and that was popped too, anywhere else. */
static bool was_popped(const struct pd_cpu *cpu, const struct pd_rules *rules,
                       const struct pd_rule *rule, uint64_t slot, uint64_t frame)
{
    return cpu->exact && cpu->known & BIT(rule->target) && rule->target != rules->return_address &&
           (slot < cpu->stack_address ||
            (rule->kind == PD_RULE_SAVED_AT && !rules->signal && slot >= frame));
}

__attribute__((always_inline)) static inline enum pd_step apply(const struct pd_cpu *cpu,
                                                                const struct pd_rules *rules,
                                                                const struct pd_rule *rule,
                                                                uint64_t frame, uint64_t *value)
{
    if (rule->kind == PD_RULE_REGISTER) {
        *value = cpu->registers[rule->source] + rule->offset;
        return cpu->known & BIT(rule->source) ? PD_STEP_DONE : PD_STEP_FAILED;
    }
    uint64_t address = frame + rule->offset;
    if (rule->kind != PD_RULE_SAVED) {
        enum pd_step step = rule->kind == PD_RULE_FRAME
                                ? PD_STEP_DONE
                                : pd_evaluate(cpu, rule->expression, rule->length, frame, &address);
        *value = address;
        if (step != PD_STEP_DONE || rule->kind != PD_RULE_SAVED_AT)
            return step;
    }
    if (was_popped(cpu, rules, rule, address, frame)) {
        *value = cpu->registers[rule->target];
        return PD_STEP_DONE;
    }
    return pd_load_stack(cpu, address, cpu->arch->word_size, value);
}

/* Where a frame pointer does not fix the stack pointer, the frame is found from where its rules say
 * that the frame pointer was saved, which is where it points. */
enum pd_step pd_frame_address(const struct pd_cpu *cpu, const struct pd_rules *rules,
                              uint64_t *frame)
{
    for (size_t i = 0; cpu->guessed_stack && i < rules->count; i++) {
        const struct pd_rule *rule = &rules->rules[i];
        if (rule->kind == PD_RULE_SAVED && rule->target == cpu->arch->frame_pointer) {
            *frame = cpu->registers[rule->target] - rule->offset;
            return PD_STEP_DONE;
        }
    }
    return apply(cpu, rules, &rules->frame, 0, frame);
}

enum pd_step pd_step_by_rules(struct pd_cpu *cpu, const struct pd_rules *rules)
{
    if (rules->outermost || (rules->after_clone && !cpu->registers[0]))
        return PD_STEP_OUTERMOST;
    if (rules->switches_stack)
        return PD_STEP_OTHER_STACK;
    const struct pd_arch *arch = cpu->arch;
    uint64_t frame, values[PD_MAX_REGISTERS], known = cpu->known | BIT(arch->stack_pointer);
    enum pd_step step = pd_frame_address(cpu, rules, &frame);
    if (step != PD_STEP_DONE)
        return step;
    /* Only an interrupted function can have its return address in a register, and no frame. */
    uint64_t top = cpu->registers[arch->stack_pointer];
    if (!rules->signal && (frame < top || (!cpu->exact && frame == top && !rules->saves_return)))
        return PD_STEP_FAILED;

    for (size_t i = 0; i < rules->count; i++) {
        const struct pd_rule *rule = &rules->rules[i];
        values[i] = 0;
        step = apply(cpu, rules, rule, frame, &values[i]);
        if (step != PD_STEP_DONE && rule->target == rules->return_address)
            return step;
        known = step == PD_STEP_DONE ? known | BIT(rule->target) : known & ~BIT(rule->target);
    }
    cpu->registers[arch->stack_pointer] = frame;
    for (size_t i = 0; i < rules->count; i++)
        cpu->registers[rules->rules[i].target] = values[i];
    cpu->known = known;
    cpu->pc = cpu->registers[rules->return_address];
    cpu->exact = rules->signal;
    cpu->guessed_stack = false;
    return known & BIT(rules->return_address) ? PD_STEP_DONE : PD_STEP_FAILED;
}

/* A frame pointer points at its caller's, which the return address follows. */
enum pd_step pd_step_by_frame_pointer(struct pd_cpu *cpu)
{
    const struct pd_arch *arch = cpu->arch;
    uint64_t *pointer = &cpu->registers[arch->frame_pointer], frame = *pointer;
    if (!(cpu->known & BIT(arch->frame_pointer)) || arch->frame_record == PD_RECORD_NONE)
        return PD_STEP_FAILED;
    if (!frame)
        return PD_STEP_OUTERMOST;
    frame -= arch->frame_record == PD_RECORD_BELOW ? 2 * arch->word_size : 0;
    if (frame < cpu->registers[arch->stack_pointer] || frame % arch->word_size)
        return PD_STEP_FAILED;
    enum pd_step step = pd_load_stack(cpu, frame + arch->word_size, arch->word_size, &cpu->pc);
    if (step != PD_STEP_DONE)
        return step;
    cpu->registers[arch->stack_pointer] = frame + (uint64_t)2 * arch->word_size;
    cpu->registers[arch->return_address] = cpu->pc;
    cpu->exact = false;
    cpu->guessed_stack = arch->has_link_register && arch->frame_record == PD_RECORD_AT;
    return pd_load_stack(cpu, frame, arch->word_size, pointer);
}
