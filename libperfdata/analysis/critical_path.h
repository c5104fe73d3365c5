/* The critical path: what a recording's end was waiting for, at each moment before it.
 *
 * It is walked back from the thread that ended last. While a thread ran, its samples are charged.
 * Where another thread or an exit ended its wait, the walk goes on in that thread, and at a
 * thread's start in the one that made it. Any other wait is charged itself. Without context
 * switches, each instant is shared among the threads that ran in it.
 *
 * The result is samples and intervals like a snapshot's, whose periods add up to the time on the
 * clock. It takes 48 bytes for each wait, one pass over those, and three over the samples. */
#pragma once

#include "analysis/edited_profile.h"
#include "analysis/events.h"
#include "analysis/spans.h"

struct pd_path_request {
    const struct pd_snapshot *snapshot;
    const struct pd_event_choice *events;
    const struct pd_spans *spans; /* if there are any: a path for each, in place of one for all */
    struct pd_edited_profile *edited; /* owns its frames and stacks, and gains labels */
    struct pd_stop stop;
};

/* All zero is empty. Time that has no stack is an interval with a label of the edited profile's. */
struct pd_critical_path {
    struct pd_samples samples, intervals;
    struct pd_sample_limits limits;
    struct pd_cost cost;
    struct pd_map followed; /* by stack: the time of the waits that led to other running threads */
};

/* How much of a time of running its samples stand for: all of it, unless there are clearly too few
 * of them, as when the kernel was not sampled. */
static inline uint64_t pd_sampled_part(uint64_t running_ns, uint64_t sampled_ns, uint64_t period)
{
    return sampled_ns && sampled_ns + MAX(running_ns / 10, 3 * period) >= running_ns ? running_ns
                                                                                     : sampled_ns;
}

/* The caller frees the path even on failure. */
perfdata_error *pd_find_critical_path(const struct pd_path_request *request,
                                      struct pd_critical_path *path);
void pd_critical_path_free(struct pd_critical_path *path);
