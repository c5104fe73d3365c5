#include "health/stacks.h"

#include <inttypes.h>
#include <stdio.h>

/* What the recording shows of why mapping records are missing, or NULL. */
static const char *remedy_for_mappings(const struct pd_judge *judge)
{
    VEC_FOREACH (attr, &judge->evidence->header->attrs)
        if ((*attr)->flags & ATTR_WRITE_BACKWARD)
            return "--overwrite has overwritten the mapping records: record with a larger buffer "
                   "(-m), or use -p or -a and stop perf while the program still runs";
    return pd_lost_samples(judge->evidence->losses) ? judge->remedies->fewer_losses : NULL;
}

/* Those that are meant to have one. Tracepoints without are left out, unless no sample has any. */
static uint64_t stacks_wanted(const struct pd_judge *judge)
{
    const struct pd_stack_faults *faults = judge->evidence->stacks;
    return judge->samples - (faults->without_callers + faults->execs < judge->samples
                                 ? faults->bare_tracepoints
                                 : 0);
}

static perfdata_error *judge_cuts(const struct pd_judge *judge)
{
    static const struct {
        const char *reason, *what, *remedy;
    } cuts[PD_CUT_COUNT] = {
        [PD_CUT_COPY_FULL] = {"stack-size", "are truncated where the copied stack ends"},
        [PD_CUT_COPY_SHORT] =
            {"not-copied",
             "are truncated where the kernel could not read the stack, as during "
             "an exec or a page fault on it",
             "no remedy is needed unless there are many; then record with -e EVENT:u"},
        [PD_CUT_UNTOUCHED] = {"untouched-page",
                              "are truncated at a page of the stack that was never touched, as in "
                              "a large local buffer",
                              "build with -fstack-clash-protection, which touches each page; or "
                              "build with frame pointers and record with -g"},
        [PD_CUT_RETURN_PROBE] = {"return-probe",
                                 "end where a return probe has taken the place of a return address",
                                 "record a probe at the function's first instruction too, with the "
                                 "same --call-graph; or leave the return probe out"},
        [PD_CUT_OTHER_STACK] = {"other-stack", "go on in another stack, which was not copied",
                                "build with frame pointers, which lead there, and record with -g"},
        [PD_CUT_CALLCHAIN] = {"depth-limit", "are truncated at the kernel's depth limit",
                              "raise kernel.perf_event_max_stack, and record with --call-graph "
                              "fp,DEPTH"},
        [PD_CUT_DEFERRED] = {"depth-limit", "are truncated at the limit of deferred callchains",
                             "raise kernel.perf_event_max_stack, and record with --call-graph "
                             "fp,DEPTH and without defer"},
        [PD_CUT_BPF] = {"depth-limit", "are truncated at the 32 frames that --off-cpu keeps",
                        "record with -g -e sched:sched_switch --switch-events instead"},
        [PD_CUT_LBR] = {"depth-limit", "are truncated at the few calls that the processor keeps",
                        "record with --call-graph dwarf or -g"},
        [PD_CUT_OURS] = {"depth-limit", "are truncated at 16,384 frames",
                         "there is no remedy: that is the most that a stack can have here"},
    };
    for (enum pd_cut cut = PD_CUT_NONE + 1; cut < PD_CUT_COUNT; cut++) {
        struct pd_finding finding = {.problem =
                                         cut == PD_CUT_RETURN_PROBE ? "broken-stacks" : "truncated",
                                     .reason = cuts[cut].reason,
                                     .count = judge->evidence->stacks->cuts[cut],
                                     .total = stacks_wanted(judge),
                                     .impact = PD_CERTAIN,
                                     .remedy = cuts[cut].remedy ?: judge->remedies->larger_copy};
        TRY(pd_add_share(judge, finding, "stacks", cuts[cut].what));
    }
    return NULL;
}

/* Why a walk failed in an object, and what to do. */
struct cause {
    const char *why, *remedy;
};

static struct cause cause_in(const struct pd_judge *judge, const struct pd_resolver *resolver,
                             enum pd_stack_end end)
{
    const char *mappings = remedy_for_mappings(judge);
    if (!resolver)
        return (struct cause){"nothing maps it", mappings ?: judge->remedies->mappings};
    const struct pd_binary *binary = resolver->binary;
    if (pd_uses_unwind(judge, "fp"))
        return (struct cause){"it has no frame pointer",
                              "build with -fno-omit-frame-pointer, or import with --unwind dwarf"};
    if (binary->object->kind == PD_OBJECT_JIT)
        return (struct cause){
            "the JIT code has no frame pointer, or has not set it yet",
            pd_unless_taken(judge->remedies, resolver->jit.jit->runtime->for_stacks)};
    if (pd_is_uprobes(binary->object))
        return (struct cause){"a probe has taken the place of their code or of a return address",
                              pd_remedy_for_file(judge, resolver)};
    if (!resolver->file.path)
        return (struct cause){"the file that ran was not at hand",
                              pd_remedy_for_file(judge, resolver)};
    if (binary->is_debug_file)
        return (struct cause){"a debug file has no unwind tables",
                              pd_remedy_for_file(judge, resolver)};
    if (end == PD_END_NO_UNWIND_INFO)
        return (struct cause){
            "it has no unwind rules there",
            "build with -fasynchronous-unwind-tables, and give assembly code .cfi "
            "directives"};
    return (struct cause){"its unwind rules lead to no mapped code",
                          mappings
                              ?: "check the .cfi directives of its assembly code, or build with "
                                 "frame pointers and record with -g"};
}

/* A broken stack is put down to the object of its outermost frame. */
static perfdata_error *judge_breaks(const struct pd_judge *judge)
{
    const struct pd_profile *profile = &judge->sink->recording->profile;
    AUTO_VEC VEC(struct pd_map_slot) breaks = {0};
    MAP_FOREACH (slot, &judge->evidence->stacks->broken) {
        const struct pd_stack *stack = &profile->stacks.items[slot->key / PD_END_COUNT];
        while (stack->parent)
            stack = &profile->stacks.items[stack->parent];
        uint64_t object = profile->frames.items[stack->frame].object;
        TRY(VEC_PUSH(&breaks, (struct pd_map_slot){object * PD_END_COUNT + slot->key % PD_END_COUNT,
                                                   {slot->value}}));
    }
    TRY(VEC_SORT(&breaks));
    uint64_t count = 0;
    VEC_FOREACH (item, &breaks) {
        count += item->value;
        if (item < VEC_LAST(&breaks) && item[1].key == item->key)
            continue;
        enum pd_stack_end end = item->key % PD_END_COUNT;
        const struct pd_resolver *resolver =
            pd_symbolizer_resolver(judge->symbolizer, item->key / PD_END_COUNT);
        struct cause cause = cause_in(judge, resolver, end);
        struct pd_finding finding = {.problem = "broken-stacks",
                                     .object = resolver ? resolver->binary->object->path : NULL,
                                     .reason =
                                         end == PD_END_BAD_FRAME ? "bad-frame" : "no-unwind-info",
                                     .count = count,
                                     .total = stacks_wanted(judge),
                                     .impact = PD_CERTAIN,
                                     .remedy = cause.remedy};
        char what[2 * PATH_MAX];
        snprintf(what, sizeof what, "end early in %s: %s", finding.object ?: "unknown code",
                 cause.why);
        TRY(pd_add_share(judge, finding, "stacks", what));
        count = 0;
    }
    return NULL;
}

static perfdata_error *judge_absence(const struct pd_judge *judge)
{
    struct pd_finding finding = {.problem = "no-stacks",
                                 .total = stacks_wanted(judge),
                                 .impact = PD_MINOR,
                                 .remedy = judge->remedies->callers};
    const char *what = "were recorded without callers";
    finding.count = judge->evidence->stacks->without_callers - (judge->samples - finding.total);
    if (judge->evidence->stacks->cannot_unwind) {
        finding.impact = PD_CERTAIN;
        finding.remedy = "record with -g";
        what = "have copied stacks of a processor that cannot be unwound";
    }
    return pd_add_share(judge, finding, "samples", what);
}

perfdata_error *pd_judge_stacks(const struct pd_judge *judge)
{
    TRY(judge_cuts(judge));
    TRY(judge_breaks(judge));
    return judge->symbolizer->finder->options->unwind == PERFDATA_UNWIND_SKIP
               ? NULL
               : judge_absence(judge);
}

/* The processor really was at an exact address, so if nothing maps one, a record is missing, and
 * that explains its callers too. Sets `*explained` to the frames of that kind, and `*of_wakeups` to
 * the others in wake-ups, which are recorded for their frames in the kernel. */
static perfdata_error *count_without_records(const struct pd_judge *judge, uint64_t *explained,
                                             uint64_t *of_wakeups)
{
    const struct pd_profile *profile = &judge->sink->recording->profile;
    AUTO_FREE struct {
        uint16_t count : 15, has_exact : 1;
    } *unmapped = calloc(profile->stacks.count, sizeof *unmapped);
    AUTO_FREE uint8_t *kinds = calloc(profile->frames.count, 1); /* small enough for the cache */
    TRY_ALLOC(unmapped && kinds);
    for (size_t i = 1; i < profile->frames.count; i++)
        kinds[i] = profile->frames.items[i].object ? PD_FRAME_LABEL : profile->frames.items[i].kind;
    for (size_t i = 1; i < profile->stacks.count; i++) {
        uint8_t kind = kinds[profile->stacks.items[i].frame];
        unmapped[i] = unmapped[profile->stacks.items[i].parent];
        unmapped[i].count += kind != PD_FRAME_LABEL;
        unmapped[i].has_exact |= kind == PD_FRAME_IP;
    }
    VEC_FOREACH (summed, &judge->sink->stack_costs) {
        uint64_t frames = summed->cost.samples * unmapped[summed->stack].count;
        if (unmapped[summed->stack].has_exact)
            *explained += frames;
        else if (frames &&
                 pd_starts_with(judge->sink->recording->events.items[summed->event - 1].name,
                                "sched:sched_wak"))
            *of_wakeups += frames;
    }
    return NULL;
}

perfdata_error *pd_judge_unmapped(const struct pd_judge *judge,
                                  const struct pd_frame_counts *counts, uint64_t all_frames)
{
    struct pd_finding finding = {.problem = "unnamed", .reason = "unmapped", .total = all_frames};
    uint64_t of_wakeups = 0;
    if (counts->unnamed)
        TRY(count_without_records(judge, &finding.count, &of_wakeups));
    uint64_t callers = counts->unnamed - MIN(finding.count + of_wakeups, counts->unnamed);
    bool in_guests = 2 * judge->evidence->stacks->in_guests > counts->innermost_unnamed;
    finding.remedy = in_guests ? "record inside the guest" : remedy_for_mappings(judge);
    PD_ASSUME(judge->remedies);
    finding.remedy = finding.remedy ?: judge->remedies->mappings;
    finding.impact = MAX(pd_share(finding.count, all_frames),
                         pd_share(counts->innermost_unnamed, judge->samples));
    if (finding.count)
        TRY(pd_add_finding(judge, finding, "%" PRIu64 " of %" PRIu64 " frames (%s) are %s",
                           finding.count, all_frames,
                           pd_share_text(pd_share(finding.count, all_frames)).text,
                           in_guests ? "in a virtual machine or its hypervisor"
                                     : "in code that the recording has no mapping record for"));
    /* Only a chain of frame pointers goes on through addresses that are not code. */
    finding.count = callers;
    finding.impact = PD_CERTAIN;
    if (!remedy_for_mappings(judge) || !counts->innermost_unnamed)
        finding.remedy = judge->remedies->frame_pointers;
    return pd_add_share(judge, finding, "frames",
                        "are false callers: their addresses lie in no program or library");
}
