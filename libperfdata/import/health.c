/* The findings of a recording: those about its sampling are here, and those about each object are
 * asked for from here. */
#include "base/locale.h"
#include "import/findings.h"
#include "objects/debuginfod.h"

#include <inttypes.h>

static perfdata_error *judge_sampling(struct pd_importer *importer)
{
    const struct pd_tally *tally = &importer->tally;
    uint64_t lost = pd_lost_samples(tally), missed = tally->throttled_samples;
    TRY(pd_add_share(importer,
                     (struct pd_health){"lost", .count = lost, .total = lost + tally->samples,
                                        PD_CERTAIN, PD_LARGER_BUFFER},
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
        if (!resolver)
            continue;
        const struct pd_object *object = resolver->binary->object;
        pd_judge_fn *judge = pd_is_kernel_object(object) ? pd_judge_kernel : pd_judge_native;
        TRY((object->kind == PD_OBJECT_JIT ? pd_judge_jit : judge)(importer, resolver, own));
    }
    return pd_judge_unmapped(importer, counts, all_frames);
}

perfdata_error *pd_write_health(struct pd_importer *importer)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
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
    TRY(pd_judge_stacks(importer));
    return judge_objects(importer);
}
