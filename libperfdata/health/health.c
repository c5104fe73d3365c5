#include "health/health.h"

#include "base/locale.h"
#include "health/files.h"
#include "health/jit.h"
#include "health/kernel.h"
#include "health/sampling.h"
#include "health/stacks.h"
#include "objects/debuginfod.h"

/* Item 0 of `by_object` is for addresses that nothing maps. */
static perfdata_error *count_frames(const struct pd_judge *judge, struct pd_frame_counts *by_object,
                                    uint64_t *all_frames)
{
    const struct pd_profile *profile = &judge->sink->recording->profile;
    AUTO_FREE uint32_t *below = calloc(profile->stacks.count, sizeof *below);
    AUTO_FREE struct {
        uint64_t anywhere, innermost;
    } *uses = calloc(profile->frames.count, sizeof *uses);
    TRY_ALLOC(below && uses);
    VEC_FOREACH (weight, &judge->sink->weights) {
        below[weight->stack] += weight->cost.samples;
        uses[profile->stacks.items[weight->stack].frame].innermost += weight->cost.samples;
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

static perfdata_error *judge_objects(const struct pd_judge *judge)
{
    size_t count = judge->sink->recording->profile.objects.list.count + 1;
    AUTO_FREE struct pd_frame_counts *counts = calloc(count, sizeof *counts);
    TRY_ALLOC(counts);
    uint64_t all_frames = 0;
    TRY(count_frames(judge, counts, &all_frames));
    for (size_t id = 0; id < count; id++) {
        const struct pd_resolver *resolver = pd_symbolizer_resolver(judge->symbolizer, id);
        struct pd_frame_counts *own = &counts[id];
        own->weight = pd_share(own->all, all_frames);
        own->unnamed_impact = MAX(pd_share(own->unnamed, all_frames),
                                  pd_share(own->innermost_unnamed, judge->samples));
        if (!resolver)
            continue;
        const struct pd_object *object = resolver->binary->object;
        struct pd_judge of_object = *judge;
        of_object.object = id;
        if (object->kind == PD_OBJECT_JIT)
            TRY(pd_judge_jit(&of_object, resolver, own));
        else
            TRY((pd_is_kernel_object(object) ? pd_judge_kernel : pd_judge_native)(&of_object,
                                                                                  resolver, own));
    }
    return judge->evidence ? pd_judge_unmapped(judge, counts, all_frames) : NULL;
}

static perfdata_error *judge_server(const struct pd_judge *judge)
{
    int failure = pd_debuginfod_failure(judge->symbolizer->finder->debuginfod);
    if (!failure)
        return NULL;
    char meaning[128];
    struct pd_finding finding = {
        .problem = "debuginfod",
        .impact = PD_CERTAIN,
        .remedy = "check DEBUGINFOD_URLS, or wait longer with --debuginfod=SECONDS"};
    return pd_add_finding(judge, finding, "a request to the debuginfod server failed: %s",
                          strerror_r(failure, meaning, sizeof meaning));
}

static perfdata_error *judge_file(const struct pd_judge *judge)
{
    VEC_FOREACH (warning, &judge->evidence->header->warnings)
        TRY(pd_add_finding(judge,
                           (struct pd_finding){.problem = warning->problem,
                                               .impact = PD_CERTAIN,
                                               .remedy = warning->remedy},
                           "%s", warning->detail));
    return NULL;
}

perfdata_error *pd_judge_health(struct pd_sink *sink, const struct pd_symbolizer *symbolizer,
                                const struct pd_evidence *evidence)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    struct pd_judge judge = {.sink = sink, .symbolizer = symbolizer, .evidence = evidence};
    VEC_FOREACH (event, &sink->recording->events)
        judge.samples += event->derived ? 0 : event->cost.samples;
    if (evidence) {
        TRY(judge_file(&judge));
        TRY(pd_judge_sampling(&judge));
        TRY(pd_judge_stacks(&judge));
    }
    TRY(judge_server(&judge));
    return judge_objects(&judge);
}
