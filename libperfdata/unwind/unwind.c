/* Joining a sample's address, its kernel frames, and user frames from the source that its mode
 * names. */
#include "format/simpleperf.h"
#include "unwind/walk.h"

bool pd_can_unwind(const struct pd_header *header, const struct pd_attr *attr,
                   enum perfdata_unwind mode)
{
    switch (mode) {
    case PERFDATA_UNWIND_DWARF:
    case PERFDATA_UNWIND_FP:
        return attr->sample_type & SAMPLE_REGS_USER && attr->sample_type & SAMPLE_STACK_USER &&
               pd_arch_of(header, attr, REGS_NONE);
    case PERFDATA_UNWIND_KERNEL_FP:
        return attr->sample_type & SAMPLE_CALLCHAIN && !(attr->flags & ATTR_EXCLUDE_CALLCHAIN_USER);
    case PERFDATA_UNWIND_LBR:
        return attr->sample_type & SAMPLE_BRANCH_STACK && attr->branch_type & BRANCH_CALL_STACK;
    default:
        return mode == PERFDATA_UNWIND_SKIP;
    }
}

enum perfdata_unwind pd_best_unwind(const struct pd_header *header, const struct pd_attr *attr)
{
    static const enum perfdata_unwind modes[] = {PERFDATA_UNWIND_DWARF, PERFDATA_UNWIND_LBR,
                                                 PERFDATA_UNWIND_KERNEL_FP};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (pd_can_unwind(header, attr, modes[i]))
            return modes[i];
    return PERFDATA_UNWIND_SKIP;
}

static enum pd_cpu_mode mode_after(uint64_t marker)
{
    switch (marker) {
    case CONTEXT_KERNEL:
        return MODE_KERNEL;
    case CONTEXT_USER:
        return MODE_USER;
    case CONTEXT_GUEST_KERNEL:
        return MODE_GUEST_KERNEL;
    case CONTEXT_GUEST_USER:
        return MODE_GUEST_USER;
    default:
        return MODE_HYPERVISOR;
    }
}

/* Adds the addresses of a chain, the first after each marker being exact. Returns their number. */
static size_t add_chain(struct pd_trace *trace, const struct pd_words *chain, enum pd_cpu_mode mode)
{
    size_t before = trace->count, count = MIN(chain->count, PD_MAX_DEPTH - before);
    struct pd_address *next = &trace->addresses[before];
    struct pd_words words = *chain; /* a copy can stay in registers */
    bool is_return = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = pd_word(&words, i);
        if (__builtin_expect(entry < CONTEXT_LOWEST, 1))
            *next++ = (struct pd_address){.value = entry, .mode = mode, .is_return = is_return};
        else if (entry == CONTEXT_USER_DEFERRED)
            break; /* a cookie follows */
        else
            mode = mode_after(entry);
        is_return = entry < CONTEXT_LOWEST;
    }
    trace->count = next - trace->addresses;
    return trace->count - before;
}

static size_t first_user_frame(const struct pd_trace *trace)
{
    size_t index = 0;
    while (index < trace->count && trace->addresses[index].mode != MODE_USER)
        index++;
    return index;
}

static void insert(struct pd_trace *trace, size_t index, struct pd_address address)
{
    trace->count = MIN(trace->count + 1, PD_MAX_DEPTH);
    memmove(&trace->addresses[index + 1], &trace->addresses[index],
            (trace->count - 1 - index) * sizeof address);
    trace->addresses[index] = address;
}

/* The stack's innermost frame is the sampled address. With precise events the chain starts a little
 * later than that, perhaps already in the kernel. */
static void put_sampled_address_first(struct pd_trace *trace, const struct pd_perf_sample *sample)
{
    if (!(sample->attr->sample_type & SAMPLE_IP))
        return;
    struct pd_address sampled = {sample->ip, sample->mode, false};
    if (sample->mode == MODE_UNKNOWN)
        sampled.mode = trace->count ? trace->addresses[0].mode : MODE_USER;
    size_t skidded = sampled.mode == MODE_USER ? first_user_frame(trace) : 0;
    trace->count -= skidded;
    if (skidded)
        memmove(trace->addresses, trace->addresses + skidded, trace->count * sizeof sampled);
    if (trace->count && trace->addresses[0].mode == sampled.mode)
        trace->addresses[0] = sampled;
    else
        insert(trace, 0, sampled);
}

/* The processor keeps the address of each call itself, not the one after it. Where the innermost
 * user address is unknown, the target of the last call stands in. */
static void add_lbr(struct pd_trace *trace, const struct pd_perf_sample *sample, size_t first_user)
{
    size_t count = sample->branches.count / 3;
    if (first_user < trace->count)
        trace->count = first_user + 1;
    else if (count)
        pd_trace_add(trace, pd_sample_branch(sample, 0).to, MODE_USER, false);
    for (size_t i = 0; i < count; i++)
        pd_trace_add(trace, pd_sample_branch(sample, i).from, MODE_USER, false);
}

static perfdata_error *add_missed_caller(struct pd_unwinder *unwinder,
                                         const struct pd_memory_map *memory_map,
                                         const struct pd_perf_sample *sample, size_t leaf,
                                         struct pd_trace *trace)
{
    uint64_t caller = 0;
    if (leaf < trace->count && leaf + 1 < PD_MAX_DEPTH)
        TRY(pd_caller_in_register(unwinder, memory_map, sample, trace->addresses[leaf].value,
                                  &caller));
    if (caller && (leaf + 1 == trace->count || trace->addresses[leaf + 1].value != caller))
        insert(trace, leaf + 1, (struct pd_address){caller, MODE_USER, true});
    if (caller)
        trace->addresses[leaf + 1].is_sure = true;
    return NULL;
}

static void drop(struct pd_trace *trace, size_t index)
{
    if (index < trace->count)
        memmove(&trace->addresses[index], &trace->addresses[index + 1],
                (--trace->count - index) * sizeof *trace->addresses);
}

/* On PowerPC the second address of a chain is the link register, and the third is the return
 * address that is saved in the frame above the stack pointer's. A function that has a frame has
 * either saved its return address, and the register is stale, or not yet, and the frame's slot is.
 * In its own chains the kernel has put a zero for the one that it could tell. */
static perfdata_error *mend_powerpc(struct pd_unwinder *unwinder,
                                    const struct pd_memory_map *memory_map, struct pd_trace *trace)
{
    for (size_t i = trace->count; i--;) {
        const struct pd_address *at = &trace->addresses[i];
        if (at->mode == MODE_KERNEL && at->is_return && !at->value)
            drop(trace, i);
        if (at->mode != MODE_USER || at->is_return || i + 1 >= trace->count || !at[1].is_return)
            continue;
        const struct pd_cached_rules *here;
        TRY(pd_rules_at(unwinder, memory_map, unwinder->shared->powerpc, at->value, &here));
        const struct pd_rules *rules = here->rules;
        bool has_third = i + 2 < trace->count && at[2].is_return;
        bool has_frame = rules && (rules->frame.kind != PD_RULE_REGISTER || rules->frame.offset);
        if (rules ? has_frame && rules->saves_return : has_third && at[1].value == at[2].value)
            drop(trace, i + 1);
        else if (has_frame && has_third)
            drop(trace, i + 2);
    }
    return NULL;
}

static void cut_at_limit(struct pd_unwinder *unwinder, const struct pd_perf_sample *sample,
                         enum pd_depth_kind kind, size_t depth, struct pd_trace *trace)
{
    static const enum pd_cut cuts[] = {[PD_DEPTH_CALLCHAIN] = PD_CUT_CALLCHAIN,
                                       [PD_DEPTH_DEFERRED] = PD_CUT_DEFERRED,
                                       [PD_DEPTH_BPF] = PD_CUT_BPF,
                                       [PD_DEPTH_LBR] = PD_CUT_LBR};
    if (kind == PD_DEPTH_CALLCHAIN && !sample->attr->max_stack)
        trace->ending.open_depth = depth;
    if (!pd_depth_is_limit(&unwinder->shared->depths, kind, sample->attr, depth))
        return;
    trace->ending.end = PD_END_DEPTH_LIMIT;
    trace->ending.cut = cuts[kind];
}

/* simpleperf unwinds the copied stack itself, and keeps only the result. It moves each caller's
 * address back into its call, and a Java frame has that of its bytecode. */
static void finish_simpleperf(const struct pd_header *header, const struct pd_perf_sample *sample,
                              const struct pd_words *recorded_apart, struct pd_trace *trace)
{
    const struct pd_arch *arch = pd_arch_of(header, sample->attr, REGS_NONE);
    uint64_t step = arch == &pd_arm64 ? 4 : arch && arch->has_link_register ? 2 : 1;
    size_t first_user = first_user_frame(trace);
    if (recorded_apart->count > trace->count - first_user) {
        trace->count = first_user;
        add_chain(trace, recorded_apart, MODE_USER);
    }
    for (size_t i = 0; i < trace->count; i++) {
        struct pd_address *address = &trace->addresses[i];
        address->is_sure = sample->attr->sample_type & SAMPLE_STACK_USER;
        if (address->is_return && header->simpleperf->moves_callers)
            address->value += step - address->value % step;
    }
    put_sampled_address_first(trace, sample);
}

perfdata_error *pd_unwind(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                          const struct pd_perf_sample *sample, const struct pd_words *deferred,
                          enum perfdata_unwind mode, struct pd_trace *trace)
{
    trace->count = 0;
    trace->ending = (struct pd_ending){.end = PD_END_CALLCHAIN, .cut = PD_CUT_NONE};
    size_t walked =
        add_chain(trace, &sample->callchain, sample->mode == MODE_KERNEL ? MODE_KERNEL : MODE_USER);
    const struct pd_header *header = unwinder->shared->finder->header;
    if (header->simpleperf && mode != PERFDATA_UNWIND_SKIP && !pd_left(&sample->stack)) {
        finish_simpleperf(header, sample, deferred, trace);
        return NULL;
    }
    size_t walked_later = add_chain(trace, deferred, MODE_USER);
    if (unwinder->shared->powerpc)
        TRY(mend_powerpc(unwinder, memory_map, trace));
    size_t first_user = first_user_frame(trace);

    switch (mode) {
    case PERFDATA_UNWIND_KERNEL_FP:
        cut_at_limit(unwinder, sample, PD_DEPTH_DEFERRED, walked_later, trace);
        TRY(add_missed_caller(unwinder, memory_map, sample, first_user, trace));
        break;
    case PERFDATA_UNWIND_LBR:
        add_lbr(trace, sample, first_user);
        cut_at_limit(unwinder, sample, PD_DEPTH_LBR, sample->branches.count / 3, trace);
        break;
    case PERFDATA_UNWIND_DWARF:
    case PERFDATA_UNWIND_FP:
        trace->count = first_user;
        TRY(pd_walk_stack(unwinder, memory_map, sample, mode == PERFDATA_UNWIND_DWARF, trace));
        break;
    default:
        trace->count = first_user;
        trace->ending.end = PD_END_NO_USER_STACK;
    }
    /* Whatever the user frames come from, the kernel's own can have been cut. */
    bool is_from_bpf = pd_is_bpf_off_cpu(sample->attr);
    if (mode == PERFDATA_UNWIND_KERNEL_FP || first_user >= walked)
        cut_at_limit(unwinder, sample, is_from_bpf ? PD_DEPTH_BPF : PD_DEPTH_CALLCHAIN, walked,
                     trace);
    put_sampled_address_first(trace, sample);
    return NULL;
}
