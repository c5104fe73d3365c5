/* How a sample is held against the times, numbers and names of a filter. */
#pragma once

#include "model/pattern.h"
#include "model/snapshot.h"

#include <perfdata/filter.h>

/* The list ends in a negative number. NULL has all. */
static inline bool pd_is_listed(const int64_t *list, int64_t number)
{
    while (list && *list >= 0 && *list != number)
        list++;
    return !list || *list >= 0;
}

static inline bool pd_is_chosen_task(const struct perfdata_filter *scope,
                                     const struct pd_task *task)
{
    return pd_is_listed(scope->pids, task->pid) && pd_is_listed(scope->tids, task->tid) &&
           (!scope->comms || pd_matches_any(scope->comms, task->comm));
}

/* Nanoseconds since a recording's first sample; 0 for a time that is earlier or unknown. */
static inline uint64_t pd_elapsed(const struct pd_sample_origin *origin, int64_t time_ns)
{
    return time_ns > origin->start_ns ? (uint64_t)time_ns - origin->start_ns : 0;
}
