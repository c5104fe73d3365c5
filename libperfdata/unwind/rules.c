#include "unwind/rules.h"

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
static enum pd_step frame_address(const struct pd_cpu *cpu, const struct pd_rules *rules,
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
    enum pd_step step = frame_address(cpu, rules, &frame);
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
    if (!(cpu->known & BIT(arch->frame_pointer)))
        return PD_STEP_FAILED;
    if (!frame)
        return PD_STEP_OUTERMOST;
    if (frame < cpu->registers[arch->stack_pointer] || frame % arch->word_size)
        return PD_STEP_FAILED;
    enum pd_step step = pd_load_stack(cpu, frame + arch->word_size, arch->word_size, &cpu->pc);
    if (step != PD_STEP_DONE)
        return step;
    cpu->registers[arch->stack_pointer] = frame + (uint64_t)2 * arch->word_size;
    cpu->registers[arch->return_address] = cpu->pc;
    cpu->exact = false;
    cpu->guessed_stack = arch->has_link_register;
    return pd_load_stack(cpu, frame, arch->word_size, pointer);
}
