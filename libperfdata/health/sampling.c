#include "health/sampling.h"

#include <inttypes.h>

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

static perfdata_error *judge_intervals(const struct pd_judge *judge)
{
    const struct pd_interval_faults *intervals = judge->evidence->intervals;
    struct pd_finding unfinished = {
        .problem = "off-cpu",
        .reason = "no-return",
        .count = intervals->unfinished,
        .total = intervals->unfinished + intervals->written,
        .impact = PD_CERTAIN,
        .remedy = "record with --switch-events too",
    };
    struct pd_finding stackless = {
        .problem = "off-cpu",
        .reason = "no-stack",
        .count = intervals->stackless,
        .total = intervals->written,
        .impact = PD_MINOR,
        .remedy = "record with -g -e sched:sched_switch too",
    };
    struct pd_finding doubtful = {
        .problem = "off-cpu",
        .reason = "lost",
        .count = intervals->doubtful,
        .total = intervals->doubtful + intervals->written,
        .impact = PD_CERTAIN,
        .remedy = "record with a larger buffer, such as -m 4096",
    };
    TRY(pd_add_share(judge, doubtful, "times off the CPU",
                     "lasted while records were lost, and are left out of off-cpu"));
    TRY(pd_add_share(judge, unfinished, "times off the CPU",
                     "have no recorded end, and are left out of off-cpu"));
    return pd_add_share(judge, stackless, "times off the CPU", "have no stack");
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
    if (!judge->samples && !judge->evidence->intervals->written)
        TRY(pd_add_finding(
            judge,
            (struct pd_finding){.problem = "no-samples",
                                .impact = PD_CERTAIN,
                                .remedy = "record for longer or at a higher rate (-F), and check "
                                          "that the event counts on that machine"},
            "the recording has no samples"));
    return judge_intervals(judge);
}
