#include "health/sampling.h"

#include <inttypes.h>
#include <stdio.h>

static perfdata_error *judge_losses(const struct pd_judge *judge)
{
    const struct pd_losses *losses = judge->evidence->losses;
    uint64_t lost = pd_lost_samples(losses), missed = losses->throttled_samples;
    TRY(pd_add_share(judge,
                     (struct pd_finding){.problem = "lost",
                                         .count = lost,
                                         .total = lost + judge->samples,
                                         .impact = PD_CERTAIN,
                                         .remedy = PD_LARGER_BUFFER},
                     "samples", "were lost"));
    if (!losses->throttles)
        return NULL;
    struct pd_finding finding = {
        .problem = "throttled",
        .count = missed,
        .total = missed + judge->samples,
        .impact = pd_share(MAX(missed, losses->throttles), missed + judge->samples),
        .remedy = "record at a lower rate (-F), or raise kernel.perf_event_max_sample_rate",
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
    [PD_DOUBT_LOST] = {"lost", "lasted while records were lost",
                       "record with a larger buffer, such as -m 4096"},
    [PD_DOUBT_PAUSED] = {"paused", "lasted while perf may have paused its events",
                         "to see waits whole, record without --control, and without ranges in "
                         "--delay"},
};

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
                                 .remedy = doubts[doubt].remedy};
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

static perfdata_error *judge_intervals(const struct pd_judge *judge)
{
    const struct pd_interval_faults *intervals = judge->evidence->intervals;
    bool is_thinned = intervals->has_thinned_switches;
    struct pd_finding unreturned = {
        .problem = "off-cpu",
        .reason = "no-return",
        .count = intervals->unreturned,
        .total = intervals->unreturned + sum_of(intervals->by_doubt),
        .impact = PD_CERTAIN,
        .remedy = is_thinned && !intervals->records_switches ? EVERY_OCCURRENCE
                  : intervals->misses_cpus                   ? EVERY_CPU
                  : !intervals->records_switches             ? "record with --switch-events too"
                  : intervals->by_doubt[PD_DOUBT_PAUSED]     ? doubts[PD_DOUBT_PAUSED].remedy
                                                             : doubts[PD_DOUBT_LOST].remedy,
    };
    struct pd_finding stackless = {
        .problem = "off-cpu",
        .reason = "no-stack",
        .count = intervals->stackless,
        .total = intervals->by_doubt[PD_DOUBT_NONE],
        .impact = is_thinned ? PD_CERTAIN : PD_MINOR,
        .remedy = is_thinned ? EVERY_OCCURRENCE : "record with -g -e sched:sched_switch too",
    };
    TRY(pd_add_share(judge, unreturned, "times off the CPU",
                     "have no recorded end, and are left out of off-cpu"));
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
    TRY(judge_intervals(judge));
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

perfdata_error *pd_judge_sampling(const struct pd_judge *judge)
{
    uint64_t stragglers = judge->evidence->stragglers;
    TRY(judge_losses(judge));
    if (stragglers)
        TRY(pd_add_finding(
            judge,
            (struct pd_finding){.problem = "out-of-order",
                                .count = stragglers,
                                .impact = PD_MINOR,
                                .remedy = "if names look wrong, record with -k mono"},
            "%" PRIu64 " records came too late to be put in time order", stragglers));
    if (!judge->samples && !judge->evidence->intervals->by_doubt[PD_DOUBT_NONE])
        TRY(pd_add_finding(
            judge,
            (struct pd_finding){.problem = "no-samples",
                                .impact = PD_CERTAIN,
                                .remedy = "record for longer or at a higher rate (-F), and check "
                                          "that the event counts on that machine"},
            "the recording has no samples"));
    return judge_waits(judge);
}
