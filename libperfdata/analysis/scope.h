/* How a sample is held against the times and the numbers of a filter. */
#ifndef PD_ANALYSIS_SCOPE_H
#define PD_ANALYSIS_SCOPE_H

#include "model/samples.h"

/* The list ends in a negative number. NULL has all. */
static inline bool pd_is_listed(const int64_t *list, int64_t number)
{
    while (list && *list >= 0 && *list != number)
        list++;
    return !list || *list >= 0;
}

/* Nanoseconds since a recording's first sample; 0 for a time that is earlier or unknown. */
static inline uint64_t pd_elapsed(const struct pd_sample_origin *origin, int64_t time_ns)
{
    return time_ns > origin->start_ns ? (uint64_t)time_ns - origin->start_ns : 0;
}

#endif
