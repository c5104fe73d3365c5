#include "health/health.h"

#include "base/locale.h"
#include "health/files.h"
#include "health/jit.h"
#include "health/stacks.h"
#include "objects/debuginfod.h"

#include <inttypes.h>
#include <stdio.h>

/* Findings about samples and intervals that are missing or out of place. */

static perfdata_error *judge_losses(const struct pd_judge *judge)
{
    const struct pd_losses *losses = judge->evidence->losses;
    uint64_t lost = pd_lost_samples(losses), missed = losses->throttled_samples;
    TRY(pd_add_share(judge,
                     (struct pd_finding){.problem = "lost",
                                         .count = lost,
                                         .total = lost + judge->samples,
                                         .impact = PD_CERTAIN,
                                         .remedy = judge->remedies->fewer_losses},
                     "samples", "were lost"));
    if (!losses->throttles)
        return NULL;
    struct pd_finding finding = {
        .problem = "throttled",
        .count = missed,
        .total = missed + judge->samples,
        .impact = pd_share(MAX(missed, losses->throttles), missed + judge->samples),
        .remedy = judge->remedies->less_throttling,
    };
    return pd_add_finding(judge, finding,
                          "the kernel throttled sampling %" PRIu64 " times, for %.1f ms in all",
                          losses->throttles, (double)losses->throttled_ns / 1e6);
}

#define EVERY_OCCURRENCE                                                                           \
    "leave out -F and -c, which thin tracepoints too; give a rate to one event, as in -e "         \
    "cpu-clock/freq=999/"

#define EVERY_CPU "record without -C, unless the threads are bound to those processors"

static const struct {
    const char *reason, *cause, *remedy;
} doubts[PD_DOUBTS] = {
    [PD_DOUBT_LOST] = {"lost", "lasted while records were lost"},
    [PD_DOUBT_PAUSED] = {"paused", "lasted while perf may have paused its events",
                         "to see waits whole, record without --control, and without ranges in "
                         "--delay"},
    [PD_DOUBT_THINNED] = {"thinned", "have probes that -F or -c thinned", EVERY_OCCURRENCE},
};

static const char *remedy_for(const struct pd_judge *judge, enum pd_doubt doubt)
{
    return doubts[doubt].remedy ?: judge->remedies->larger_buffer;
}

static uint64_t sum_of(const uint64_t by_doubt[PD_DOUBTS])
{
    uint64_t sum = 0;
    for (int doubt = 0; doubt < PD_DOUBTS; doubt++)
        sum += by_doubt[doubt];
    return sum;
}

static perfdata_error *judge_doubt(const struct pd_judge *judge, bool of_calls, enum pd_doubt doubt)
{
    const uint64_t *counts =
        of_calls ? judge->evidence->calls->by_doubt : judge->evidence->intervals->by_doubt;
    struct pd_finding finding = {.problem = of_calls ? "system-calls" : "off-cpu",
                                 .reason = doubts[doubt].reason,
                                 .count = counts[doubt],
                                 .total = sum_of(counts),
                                 .impact = PD_CERTAIN,
                                 .remedy = remedy_for(judge, doubt)};
    char what[128];
    snprintf(what, sizeof what, "%s, and %s", doubts[doubt].cause,
             of_calls ? "have no duration" : "are left out of off-cpu");
    return pd_add_share(judge, finding, of_calls ? "system calls" : "times off the CPU", what);
}

/* These have no count, since the true one is unknown. */
static perfdata_error *judge_thinning(const struct pd_judge *judge)
{
    struct pd_finding finding = {.problem = "system-calls",
                                 .reason = "thinned",
                                 .impact = PD_CERTAIN,
                                 .remedy = EVERY_OCCURRENCE};
    if (judge->evidence->calls->by_doubt[PD_DOUBT_THINNED])
        TRY(pd_add_finding(judge, finding,
                           "-F or -c thinned the tracepoints of system calls, so entries cannot be "
                           "joined to exits, and the calls are left out"));
    finding.problem = "off-cpu";
    return judge->evidence->intervals->by_doubt[PD_DOUBT_THINNED]
               ? pd_add_finding(judge, finding,
                                "-F or -c thinned the context switches, so the times off the CPU "
                                "are unknown, and are left out")
               : NULL;
}

/* They are often few, and the longest: a return is seen only if a recorded thread ran before it. */
static perfdata_error *judge_returns(const struct pd_judge *judge)
{
    const struct pd_interval_faults *intervals = judge->evidence->intervals;
    bool is_thinned = intervals->has_thinned_switches;
    struct pd_finding unreturned = {
        .problem = "off-cpu",
        .reason = "no-return",
        .count = intervals->unreturned,
        .total = intervals->unreturned + sum_of(intervals->by_doubt),
        .remedy = is_thinned && !intervals->records_switches ? EVERY_OCCURRENCE
                  : intervals->misses_cpus                   ? EVERY_CPU
                  : !intervals->records_switches             ? judge->remedies->returns
                  : intervals->by_doubt[PD_DOUBT_PAUSED]     ? remedy_for(judge, PD_DOUBT_PAUSED)
                                                             : remedy_for(judge, PD_DOUBT_LOST),
    };
    if (!unreturned.count)
        return NULL;
    double of_time =
        intervals->unreturned_ns / (intervals->unreturned_ns + intervals->written_ns ?: 1);
    unreturned.impact = MAX(pd_share(unreturned.count, unreturned.total), of_time);
    return pd_add_finding(judge, unreturned,
                          "%" PRIu64 " of %" PRIu64 " times off the CPU have no recorded end, so "
                          "off-cpu lacks up to %.1f%% of its time",
                          unreturned.count, unreturned.total, MAX(100 * of_time, 0.1));
}

static perfdata_error *judge_interval_stacks(const struct pd_judge *judge)
{
    const struct pd_interval_faults *intervals = judge->evidence->intervals;
    bool is_thinned = intervals->has_thinned_switches;
    struct pd_finding stackless = {
        .problem = "off-cpu",
        .reason = "no-stack",
        .count = intervals->stackless,
        .total = intervals->by_doubt[PD_DOUBT_NONE],
        .impact = is_thinned ? PD_CERTAIN : PD_MINOR,
        .remedy = is_thinned ? EVERY_OCCURRENCE : judge->remedies->switch_stacks,
    };
    return pd_add_share(judge, stackless, "times off the CPU",
                        is_thinned ? "have no stack, because -F or -c thinned the context switches"
                                   : "have no stack");
}

static perfdata_error *judge_waits(const struct pd_judge *judge)
{
    const struct pd_interval_faults *intervals = judge->evidence->intervals;
    struct pd_finding finding = {.problem = "off-cpu", .impact = PD_CERTAIN};
    for (int doubt = PD_DOUBT_LOST; doubt <= PD_DOUBT_PAUSED; doubt++) {
        TRY(judge_doubt(judge, false, doubt));
        TRY(judge_doubt(judge, true, doubt));
    }
    TRY(judge_thinning(judge));
    TRY(judge_returns(judge));
    TRY(judge_interval_stacks(judge));
    if (!intervals->by_doubt[PD_DOUBT_NONE])
        return NULL;
    finding.reason = "no-wakeup";
    finding.remedy = EVERY_OCCURRENCE;
    if (intervals->has_thinned_wakeups)
        TRY(pd_add_finding(judge, finding,
                           "-F or -c thinned the wake-ups, so some waits have no waker, and their "
                           "time in the run queue counts as blocked"));
    finding.reason = "some-cpus";
    finding.remedy = EVERY_CPU;
    return intervals->misses_cpus
               ? pd_add_finding(judge, finding,
                                "-C left out some processors, so a thread that ran on one of them "
                                "seems to have waited")
               : NULL;
}

static perfdata_error *judge_spans(const struct pd_judge *judge)
{
    const struct pd_span_faults *spans = judge->evidence->spans;
    struct pd_finding finding = {
        .problem = "missing-spans", .total = sum_of(spans->by_doubt), .impact = PD_CERTAIN};
    for (int doubt = PD_DOUBT_LOST; doubt < PD_DOUBTS; doubt++) {
        char what[128];
        finding.reason = doubts[doubt].reason;
        finding.count = spans->by_doubt[doubt];
        finding.remedy = remedy_for(judge, doubt);
        snprintf(what, sizeof what, "%s, and are left out", doubts[doubt].cause);
        TRY(pd_add_share(judge, finding, "spans", what));
    }
    finding.reason = "no-thread";
    finding.count = spans->strangers;
    finding.total = spans->logged;
    finding.remedy = "no remedy is needed if the log has other processes too; else log gettid()";
    return pd_add_share(judge, finding, "logged spans",
                        "are of threads that were not recorded, and are left out");
}

static perfdata_error *judge_sampling(const struct pd_judge *judge)
{
    uint64_t stragglers = judge->evidence->stragglers;
    TRY(judge_losses(judge));
    if (stragglers)
        TRY(pd_add_finding(
            judge,
            (struct pd_finding){.problem = "out-of-order",
                                .count = stragglers,
                                .impact = PD_MINOR,
                                .remedy = judge->remedies->has_clock
                                              ? "no remedy is known"
                                              : "if names look wrong, record with -k mono"},
            "%" PRIu64 " records came too late to be put in time order", stragglers));
    if (!judge->samples && !judge->evidence->intervals->by_doubt[PD_DOUBT_NONE])
        TRY(pd_add_finding(
            judge,
            (struct pd_finding){.problem = "no-samples",
                                .impact = PD_CERTAIN,
                                .remedy = "record for longer or at a higher rate (-F), and check "
                                          "that the event counts on that machine"},
            "the recording has no samples"));
    TRY(pd_add_share(judge,
                     (struct pd_finding){.problem = "no-arguments",
                                         .count = judge->evidence->commands_without_arguments,
                                         .total = judge->evidence->commands,
                                         .impact = PD_MINOR,
                                         .remedy = judge->remedies->arguments},
                     "commands", "lack their arguments, which the copied stack does not reach"));
    TRY(judge_spans(judge));
    return judge_waits(judge);
}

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
    VEC_FOREACH (summed, &judge->sink->stack_costs) {
        below[summed->stack] += summed->cost.samples;
        uses[profile->stacks.items[summed->stack].frame].innermost += summed->cost.samples;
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
    struct pd_remedies remedies;
    pd_find_remedies(&remedies, symbolizer->finder->header, sink->recording);
    struct pd_judge judge = {sink, symbolizer, evidence, &remedies};
    VEC_FOREACH (event, &sink->recording->events)
        judge.samples += event->derived ? 0 : event->cost.samples;
    if (evidence) {
        TRY(judge_file(&judge));
        TRY(judge_sampling(&judge));
        TRY(pd_judge_stacks(&judge));
    }
    TRY(judge_server(&judge));
    return judge_objects(&judge);
}
