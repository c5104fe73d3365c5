/* Findings about sampling, stacks and the files of user code. */
#include "import/findings.h"
#include "objects/debuginfod.h"

#include <inttypes.h>

static perfdata_error *judge_sampling(struct pd_importer *importer)
{
    const struct pd_tally *tally = &importer->tally;
    uint64_t lost = pd_lost_samples(tally), missed = tally->throttled_samples;
    TRY(pd_add_share(
        importer,
        (struct pd_health){"lost", .count = lost, .total = lost + tally->samples, PD_CERTAIN,
                           "record with a larger buffer (-m 1024) or a lower rate (-F)"},
        "samples", "were lost"));
    if (tally->throttles)
        TRY(pd_add_finding(
            importer,
            (struct pd_health){"throttled", .count = missed, .total = missed + tally->samples,
                               pd_share(MAX(missed, tally->throttles), missed + tally->samples),
                               "record at a lower rate (-F), or raise "
                               "kernel.perf_event_max_sample_rate"},
            "the kernel throttled sampling %" PRIu64 " times, for %.1f ms in all", tally->throttles,
            (double)tally->throttled_ns / 1e6));
    if (tally->stragglers)
        TRY(pd_add_finding(
            importer,
            (struct pd_health){"out-of-order", .count = tally->stragglers, .impact = PD_MINOR,
                               .remedy = "if names look wrong, record with -k mono"},
            "%" PRIu64 " records came too late to be put in time order", tally->stragglers));
    if (!tally->samples && !tally->intervals)
        TRY(pd_add_finding(
            importer,
            (struct pd_health){"no-samples", .impact = PD_CERTAIN,
                               .remedy = "record for longer or at a higher rate (-F), and check "
                                         "that the event counts on that machine"},
            "the recording has no samples"));
    TRY(pd_add_share(importer,
                     (struct pd_health){"off-cpu", NULL, "no-return", tally->unfinished_intervals,
                                        tally->unfinished_intervals + tally->intervals, PD_CERTAIN,
                                        "record with --switch-events too"},
                     "times off the CPU", "have no recorded end, and are left out of off-cpu"));
    return pd_add_share(importer,
                        (struct pd_health){"off-cpu", NULL, "no-stack", tally->stackless_intervals,
                                           tally->intervals, PD_MINOR,
                                           "record with -g -e sched:sched_switch too"},
                        "times off the CPU", "have no stack");
}

static bool uses_mode(const struct pd_importer *importer, enum perfdata_unwind mode)
{
    VEC_FOREACH (event, &importer->events)
        if (event->cost.samples && event->unwind == mode)
            return true;
    return false;
}

static perfdata_error *judge_stack_ends(struct pd_importer *importer)
{
    const struct {
        enum pd_stack_end end;
        const char *problem, *reason, *what, *remedy;
    } ends[] = {
        {PD_END_TRUNCATED, "truncated", "stack-size", "are truncated where the copied stack ends",
         "record with --call-graph dwarf,65528, or build with frame pointers and record with -g"},
        {PD_END_NO_UNWIND_INFO, "broken-stacks", "no-unwind-info",
         "end in code with no unwind information",
         uses_mode(importer, PERFDATA_UNWIND_FP)
             ? "build with -fno-omit-frame-pointer, or import with --unwind dwarf"
             : "supply the binaries that are missing, and keep their unwind tables"},
        {PD_END_BAD_FRAME, "broken-stacks", "bad-frame", "end at a frame that leads nowhere",
         "check hand-written assembly for unwind information, or record with -g"},
    };
    const struct pd_tally *tally = &importer->tally;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        TRY(pd_add_share(importer,
                         (struct pd_health){ends[i].problem, NULL, ends[i].reason,
                                            tally->stack_ends[ends[i].end], tally->samples,
                                            PD_CERTAIN, ends[i].remedy},
                         "stacks", ends[i].what));
    return NULL;
}

static perfdata_error *judge_stacks(struct pd_importer *importer)
{
    const struct pd_tally *tally = &importer->tally;
    TRY(judge_stack_ends(importer));
    TRY(pd_judge_depth(importer));
    if (importer->options->unwind == PERFDATA_UNWIND_SKIP)
        return NULL;
    struct pd_health finding = {"no-stacks", .total = tally->samples, .impact = PD_MINOR,
                                .remedy = "record with -g or --call-graph dwarf"};
    const char *what = "were recorded without callers";
    VEC_FOREACH (event, &importer->events) {
        if (!event->attr || !event->cost.samples || event->unwind != PERFDATA_UNWIND_SKIP)
            continue;
        finding.count += event->cost.samples;
        if (event->attr->sample_type & SAMPLE_STACK_USER) {
            finding.impact = PD_CERTAIN;
            finding.remedy = "record with -g";
            what = "have copied stacks of a processor that cannot be unwound";
        }
    }
    return pd_add_share(importer, finding, "samples", what);
}

/* Item 0 of `by_object` is for addresses that nothing maps. */
static perfdata_error *count_frames(struct pd_importer *importer, struct pd_frame_counts *by_object,
                                    uint64_t *all_frames)
{
    const struct pd_profile *profile = &importer->profile;
    AUTO_FREE uint32_t *below = calloc(profile->stacks.count, sizeof *below);
    AUTO_FREE struct {
        uint64_t anywhere, innermost;
    } *uses = calloc(profile->frames.count, sizeof *uses);
    TRY_ALLOC(below && uses);
    VEC_FOREACH (event, &importer->events) {
        VEC_FOREACH (weight, &event->weights.list) {
            below[weight->stack] += weight->cost.samples;
            uses[profile->stacks.items[weight->stack].frame].innermost += weight->cost.samples;
        }
    }
    for (size_t i = profile->stacks.count - 1; i > 0; i--) {
        below[profile->stacks.items[i].parent] += below[i];
        uses[profile->stacks.items[i].frame].anywhere += below[i];
    }
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        const struct pd_location *outermost =
            &profile->locations.items[frame->first_location + frame->levels - 1];
        if (frame->kind == PD_FRAME_LABEL)
            continue;
        by_object[frame->object].all += uses[i].anywhere;
        *all_frames += uses[i].anywhere;
        if (!profile->functions.items[outermost->function].name) {
            by_object[frame->object].unnamed += uses[i].anywhere;
            by_object[frame->object].innermost_unnamed += uses[i].innermost;
        }
    }
    return NULL;
}

static perfdata_error *judge_native(struct pd_importer *importer,
                                    const struct pd_resolver *resolver,
                                    const struct pd_frame_counts *counts)
{
    const struct pd_object *object = resolver->binary->object;
    bool found = resolver->file.path;
    const char *remedy =
        found ? "install its debug symbols, or use --debug-dir or --debuginfod"
              : "supply the file that ran with --symfs, --debug-dir or --buildid-dir";
    if (object->kind == PD_OBJECT_VDSO)
        remedy =
            found ? "install the kernel's debug symbols"
                  : "run `perf archive` where it was recorded, and unpack that for --buildid-dir";
    TRY(pd_add_unnamed(importer, resolver, counts, NULL, NULL, remedy));
    return NULL;
}

static perfdata_error *judge_objects(struct pd_importer *importer)
{
    size_t count = importer->machine.objects.list.count + 1;
    AUTO_FREE struct pd_frame_counts *counts = calloc(count, sizeof *counts);
    TRY_ALLOC(counts);
    uint64_t all_frames = 0;
    TRY(count_frames(importer, counts, &all_frames));
    for (size_t id = 0; id < count; id++) {
        const struct pd_resolver *resolver = pd_symbolizer_resolver(&importer->symbolizer, id);
        struct pd_frame_counts *own = &counts[id];
        own->weight = pd_share(own->all, all_frames);
        own->unnamed_impact = MAX(pd_share(own->unnamed, all_frames),
                                  pd_share(own->innermost_unnamed, importer->tally.samples));
        if (!resolver && own->unnamed)
            TRY(pd_add_finding(
                importer,
                (struct pd_health){"unnamed", NULL, "unmapped", own->unnamed, all_frames,
                                   own->unnamed_impact,
                                   "if they are callers, code lacks frame pointers: build with "
                                   "-fno-omit-frame-pointer, or record with --call-graph dwarf"},
                "%.1f%% of frames are at addresses that nothing maps",
                100 * pd_share(own->unnamed, all_frames)));
        else if (resolver && resolver->binary->object->kind == PD_OBJECT_JIT)
            TRY(pd_judge_jit(importer, resolver, own));
        else if (resolver && pd_is_kernel_object(resolver->binary->object))
            TRY(pd_judge_kernel(importer, resolver, own));
        else if (resolver)
            TRY(judge_native(importer, resolver, own));
    }
    return NULL;
}

perfdata_error *pd_write_health(struct pd_importer *importer)
{
    VEC_FOREACH (warning, &importer->reader->header.warnings)
        TRY(pd_add_finding(
            importer,
            (struct pd_health){warning->problem, .impact = PD_CERTAIN, .remedy = warning->remedy},
            "%s", warning->detail));
    int failure = pd_debuginfod_failure(importer->finder.debuginfod);
    char meaning[128];
    if (failure)
        TRY(pd_add_finding(importer,
                           (struct pd_health){"debuginfod", .impact = PD_CERTAIN,
                                              .remedy =
                                                  "check DEBUGINFOD_URLS, or wait longer with "
                                                  "--debuginfod=SECONDS"},
                           "a request to the debuginfod server failed: %s",
                           strerror_r(failure, meaning, sizeof meaning)));
    TRY(judge_sampling(importer));
    TRY(judge_stacks(importer));
    return judge_objects(importer);
}
