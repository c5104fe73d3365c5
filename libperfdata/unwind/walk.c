#include "unwind/walk.h"

const struct pd_arch *pd_arch_of(const struct pd_header *header, const struct pd_attr *attr,
                                 uint64_t abi)
{
    enum { X86_64_REGISTERS = 0xff0fff };
    const char *name = header->arch;
    if (!name) /* the header is lost, but each processor has its own set of registers */
        name = attr->user_regs == X86_64_REGISTERS ? "x86_64"
                                                   : (attr->user_regs & BIT(32) ? "aarch64" : "");
    if (!strcmp(name, "x86_64"))
        return abi == REGS_32 ? &pd_i386 : &pd_x86_64;
    if (*name == 'i' && pd_ends_with(name, "86"))
        return abi == REGS_64 ? &pd_x86_64 : &pd_i386;
    if (pd_starts_with(name, "aarch64") || !strcmp(name, "arm64"))
        return abi == REGS_32 ? &pd_arm : &pd_arm64;
    if (pd_starts_with(name, "arm"))
        return abi == REGS_64 ? &pd_arm64 : &pd_arm;
    return !strcmp(name, "riscv64") && abi != REGS_32 ? &pd_riscv64 : NULL;
}

/* The recording does not say how wide addresses were, so the widest that is mapped is taken. */
static uint64_t without_signature(const struct pd_memory_map *memory_map,
                                  const struct pd_arch *arch, uint64_t address)
{
    for (const uint8_t *bits = arch->signed_address_bits; *bits; bits++)
        if (pd_space_find(memory_map->code, address & (BIT(*bits) - 1)))
            return address & (BIT(*bits) - 1);
    return address;
}

static bool load_registers(struct pd_cpu *cpu, const struct pd_perf_sample *sample)
{
    const struct pd_arch *arch = cpu->arch;
    uint64_t width = arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (unsigned i = 0; i < arch->register_count; i++) {
        if (pd_register(&sample->user, arch->perf_number[i], &cpu->registers[i]))
            cpu->known |= BIT(i);
        cpu->registers[i] &= width;
    }
    if (arch->granules)
        pd_register(&sample->user, arch->granules, &cpu->granules);
    cpu->stack_address = cpu->registers[arch->stack_pointer];
    /* Only later arm64 kernels also give it in the place that 32-bit Arm has for it. */
    return ((arch == &pd_arm && pd_register(&sample->user, pd_arm64.perf_pc, &cpu->pc)) ||
            pd_register(&sample->user, arch->perf_pc, &cpu->pc)) &&
           cpu->known & BIT(arch->stack_pointer);
}

static enum pd_stack_end end_after(enum pd_step step, bool had_rules)
{
    if (step == PD_STEP_OUTERMOST)
        return PD_END_COMPLETE;
    if (step == PD_STEP_OFF_THE_COPY || step == PD_STEP_OTHER_STACK)
        return PD_END_TRUNCATED;
    return had_rules ? PD_END_BAD_FRAME : PD_END_NO_UNWIND_INFO;
}

struct walk {
    struct pd_cpu cpu;
    bool use_rules;
    size_t depth;
    bool had_rules; /* in the last step */
};

/* Corrects why a step from the frame at `top` led to no caller. */
static enum pd_step reconsider(const struct walk *walk, const struct pd_cached_rules *here,
                               bool by_rules, enum pd_step step, uint64_t top)
{
    /* A null frame pointer ends a chain of them, or marks an entry point that its object has no
     * rules for. In other code the register merely holds zero. */
    if (step == PD_STEP_OUTERMOST && !by_rules &&
        (!walk->depth || (walk->had_rules && !here->has_tables)))
        return PD_STEP_FAILED;
    /* A handler ran on a stack of its own, and the interrupted one was not copied. */
    if (step == PD_STEP_FAILED && walk->cpu.exact &&
        top - walk->cpu.stack_address > pd_left(&walk->cpu.stack))
        return PD_STEP_OTHER_STACK;
    return step;
}

static inline uint32_t state_of(const struct pd_cpu *cpu)
{
    uint64_t sum = cpu->pc;
    for (uint32_t left = cpu->arch->preserved; left; left &= left - 1)
        sum = (sum << 7 | sum >> 57) + cpu->registers[__builtin_ctz(left)];
    return pd_hash(sum);
}

/* Adds the current frame, unless its address is nonsense, and moves to its caller. */
static inline enum pd_step take_step(struct walk *walk, const struct pd_cached_rules *here,
                                     struct pd_trace *trace)
{
    struct pd_cpu *cpu = &walk->cpu;
    uint64_t pc = cpu->pc, top = cpu->registers[cpu->arch->stack_pointer];
    const struct pd_rules *rules = walk->use_rules ? here->rules : NULL;
    if (rules && ((rules->planted && cpu->exact) || (rules->signal && !rules->count) ||
                  (rules->at_entry && cpu->registers[cpu->arch->frame_pointer])))
        rules = NULL;
    bool is_return = !cpu->exact && !(rules && (rules->signal || rules->planted));
    enum pd_step step = PD_STEP_DONE;
    struct pd_walked_frame walked = {pc, top, 0, here->function, trace->walked ? state_of(cpu) : 0};
    if (!rules && cpu->arch->leave_signal_frame && cpu->arch->leave_signal_frame(cpu)) {
        is_return = false;
        cpu->exact = true;
    } else if (!here->mapped && walk->depth) {
        return pc ? PD_STEP_FAILED : PD_STEP_OUTERMOST;
    } else {
        step = rules ? pd_step_by_rules(cpu, rules) : pd_step_by_frame_pointer(cpu);
    }
    if (rules && !rules->signal && step == PD_STEP_DONE)
        walked.frame = cpu->registers[cpu->arch->stack_pointer];
    else if (rules && !rules->signal && step == PD_STEP_OFF_THE_COPY &&
             pd_frame_address(cpu, rules, &walked.frame) != PD_STEP_DONE)
        walked.frame = 0;
    walked.is_return = is_return;
    if (trace->walked)
        trace->walked->items[trace->walked->count++] = walked;
    trace->addresses[trace->count++] =
        (struct pd_address){pc, MODE_USER, is_return, .is_sure = walk->had_rules};
    if (step != PD_STEP_DONE)
        step = reconsider(walk, here, rules, step, top);
    walk->had_rules = rules;
    walk->depth++;
    return step;
}

/* Each step needs the word that the one before has loaded, and none is in the cache. But the outer
 * frames are mostly where the last sample had them. */
static void prefetch_frames(struct pd_unwinder *unwinder, const struct pd_cpu *cpu)
{
    enum { INNER_BYTES = 1 << 11, SAVED_BYTES = 56 };
    pd_prefetch(cpu->stack, INNER_BYTES);
    for (size_t i = 0; i < unwinder->last_depth; i++) {
        uint64_t offset = unwinder->last_tops[i] - cpu->stack_address;
        if (offset > INNER_BYTES && offset <= pd_left(&cpu->stack)) {
            __builtin_prefetch(cpu->stack.at + offset - 1);
            __builtin_prefetch(cpu->stack.at + offset - SAVED_BYTES);
        }
    }
    unwinder->last_depth = 0;
}

static enum pd_cut cut_of_copy(const struct pd_perf_sample *sample)
{
    if (sample->stack_is_full)
        return PD_CUT_COPY_FULL;
    return sample->mode == MODE_KERNEL && !pd_left(&sample->stack) ? PD_CUT_COPY_SHORT
                                                                   : PD_CUT_UNTOUCHED;
}

/* A return probe replaces the return address with the start of a page of the kernel's. */
static bool is_at_trampoline(const struct pd_memory_map *memory_map, const struct pd_cpu *cpu)
{
    const struct pd_mapping *mapping =
        cpu->exact || cpu->pc % 4096 ? NULL : pd_space_find(memory_map->code, cpu->pc);
    return mapping && mapping->object && pd_is_uprobes(mapping->object);
}

perfdata_error *pd_walk_stack(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                              const struct pd_perf_sample *sample, bool use_rules,
                              struct pd_trace *trace)
{
    const struct pd_arch *arch =
        pd_arch_of(unwinder->shared->finder->header, sample->attr, sample->user.abi);
    struct walk walk = {{.exact = true, .stack = sample->stack, .arch = arch}, use_rules};
    struct pd_cpu *cpu = &walk.cpu;
    trace->ending.end = PD_END_NO_USER_STACK;
    if (!arch || !load_registers(cpu, sample))
        return NULL;
    prefetch_frames(unwinder, cpu);

    /* Only a leaf or a signal frame fails to move up the stack, so many such steps are a loop. */
    enum { MOST_IN_PLACE = 16 };
    for (size_t in_place = 0; trace->count < PD_MAX_DEPTH;) {
        const struct pd_cached_rules *here;
        uint64_t top = cpu->registers[arch->stack_pointer];
        if (unwinder->last_depth < PD_TOPS_KEPT)
            unwinder->last_tops[unwinder->last_depth++] = top;
        if (is_at_trampoline(memory_map, cpu)) {
            trace->ending = (struct pd_ending){PD_END_BAD_FRAME, PD_CUT_RETURN_PROBE};
            return NULL;
        }
        TRY(pd_rules_at(unwinder, memory_map, arch, cpu->pc - !cpu->exact, &here));
        if (trace->walked)
            TRY(VEC_RESERVE(trace->walked, trace->walked->count + 1));
        enum pd_step step = take_step(&walk, here, trace);
        in_place += cpu->registers[arch->stack_pointer] <= top;
        if (step != PD_STEP_DONE || in_place > MOST_IN_PLACE) {
            trace->ending.end = end_after(step, walk.had_rules);
            if (step == PD_STEP_OFF_THE_COPY)
                trace->ending.cut = cut_of_copy(sample);
            else if (step == PD_STEP_OTHER_STACK)
                trace->ending.cut = PD_CUT_OTHER_STACK;
            return NULL;
        }
        cpu->pc &= ~(uint64_t)arch->mode_bits;
        if (*arch->signed_address_bits)
            cpu->pc = without_signature(memory_map, arch, cpu->pc);
        if (unwinder->probed_returns && is_at_trampoline(memory_map, cpu))
            cpu->pc =
                pd_map_get(unwinder->probed_returns,
                           pd_return_key(sample->origin.tid, cpu->registers[arch->stack_pointer]))
                    ?: cpu->pc;
    }
    trace->ending.end = PD_END_DEPTH_LIMIT;
    trace->ending.cut = PD_CUT_OURS;
    return NULL;
}

perfdata_error *pd_caller_in_register(struct pd_unwinder *unwinder,
                                      const struct pd_memory_map *memory_map,
                                      const struct pd_perf_sample *sample, uint64_t pc,
                                      uint64_t *caller)
{
    *caller = 0;
    if (!sample->user.values.count)
        return NULL;
    const struct pd_arch *arch =
        pd_arch_of(unwinder->shared->finder->header, sample->attr, sample->user.abi);
    uint64_t link;
    if (!arch || !arch->has_link_register ||
        !pd_register(&sample->user, arch->perf_number[arch->return_address], &link))
        return NULL;
    const struct pd_cached_rules *here;
    TRY(pd_rules_at(unwinder, memory_map, arch, pc, &here));
    if (here->rules && (!here->rules->saves_return || here->rules->in_prologue) &&
        !here->rules->outermost)
        *caller = without_signature(memory_map, arch, link) & ~(uint64_t)arch->mode_bits;
    return NULL;
}
