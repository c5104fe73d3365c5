/* Unwinding rules and expressions over arbitrary registers and stack bytes.
 *
 * The input is a processor, the registers, a set of rules, and then the stack. Register numbers in
 * rules are brought into range, as reading call frame information does. */
#include "fuzz.h"

#include "unwind/rules.h"

enum { LONGEST_EXPRESSION = 48, STEPS = 64, STACK_ADDRESS = 0x7000 };

/* Small numbers are what registers and stacks are reached by, so they cost one byte. */
static uint64_t read_number(struct pd_cursor *in)
{
    uint8_t first = pd_u8(in);
    return first == 0x80 ? pd_u64(in) : (uint64_t)(int8_t)first;
}

static struct pd_rule read_rule(struct pd_cursor *in, const struct pd_arch *arch, Dwarf_Op *ops)
{
    struct pd_rule rule = {.kind = pd_u8(in) % 4, .expression = ops};
    rule.target = pd_u8(in) % arch->register_count;
    rule.source = pd_u8(in) % arch->register_count;
    rule.offset = (int32_t)read_number(in);
    rule.length = pd_u8(in) % LONGEST_EXPRESSION;
    for (size_t i = 0; i < rule.length; i++) {
        ops[i] = (Dwarf_Op){.atom = pd_u8(in), .offset = 3 * i};
        ops[i].number = read_number(in);
        ops[i].number2 = read_number(in);
    }
    return rule;
}

static void read_rules(struct pd_cursor *in, const struct pd_arch *arch, struct pd_rules *rules)
{
    static Dwarf_Op ops[PD_MAX_REGISTERS + 1][LONGEST_EXPRESSION];
    uint8_t flags = pd_u8(in);
    *rules =
        (struct pd_rules){.outermost = flags & 1, .signal = flags & 2, .saves_return = flags & 4};
    rules->return_address = pd_u8(in) % arch->register_count;
    rules->count = pd_u8(in) % (arch->register_count + 1);
    rules->frame = read_rule(in, arch, ops[PD_MAX_REGISTERS]);
    for (size_t i = 0; i < rules->count; i++)
        rules->rules[i] = read_rule(in, arch, ops[i]);
}

static struct pd_cpu read_cpu(struct pd_cursor *in)
{
    static const struct pd_arch *const processors[] = {&pd_x86_64, &pd_i386, &pd_arm64};
    struct pd_cpu cpu = {.arch = processors[pd_u8(in) % COUNT_OF(processors)], .exact = true};
    cpu.known = ~read_number(in);
    for (size_t i = 0; i < PD_MAX_REGISTERS; i++)
        cpu.registers[i] = STACK_ADDRESS + read_number(in);
    cpu.stack_address = cpu.registers[cpu.arch->stack_pointer];
    return cpu;
}

static enum pd_step step(struct pd_cpu *cpu, const struct pd_rules *rules, unsigned method)
{
    if (method == 1 && cpu->arch->leave_signal_frame && cpu->arch->leave_signal_frame(cpu))
        return PD_STEP_DONE;
    return method == 2 ? pd_step_by_frame_pointer(cpu) : pd_step_by_rules(cpu, rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor in = pd_cursor(data, size, false);
    uint8_t methods = pd_u8(&in);
    struct pd_cpu cpu = read_cpu(&in);
    AUTO_FREE struct pd_rules *rules =
        malloc(sizeof *rules + PD_MAX_REGISTERS * sizeof *rules->rules);
    REQUIRE(rules);
    read_rules(&in, cpu.arch, rules);
    cpu.stack = pd_take_cursor(&in, pd_left(&in));
    for (unsigned i = 0; i < STEPS; i++)
        if (step(&cpu, rules, methods >> i % 4 * 2 & 3) != PD_STEP_DONE)
            break;
    return 0;
}
