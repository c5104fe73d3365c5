/* Address ranges that may overlap or nest: add them, sort once, then ask which cover an address. */
#ifndef PD_BASE_RANGES_H
#define PD_BASE_RANGES_H

#include "base/sort.h"
#include "base/vec.h"

struct pd_range {
    uint64_t start, end;
    uint64_t reach; /* the greatest end up to here, in sorted order */
    uint64_t value;
};

typedef VEC(struct pd_range) pd_ranges;

static inline perfdata_error *pd_ranges_add(pd_ranges *ranges, uint64_t start, uint64_t end,
                                            uint64_t value)
{
    return start < end ? VEC_PUSH(ranges, (struct pd_range){start, end, 0, value}) : NULL;
}

static inline perfdata_error *pd_ranges_sort(pd_ranges *ranges)
{
    TRY(VEC_SORT(ranges));
    uint64_t reach = 0;
    VEC_FOREACH (range, ranges)
        range->reach = reach = MAX(reach, range->end);
    return NULL;
}

/* The next range that covers `address` after `previous`, which is NULL at first. Those that start
 * later come first, and of those that start together, the one added last. */
static inline const struct pd_range *pd_ranges_find(const pd_ranges *ranges, uint64_t address,
                                                    const struct pd_range *previous)
{
    size_t i = previous ? (size_t)(previous - ranges->items) : VEC_COUNT_UP_TO(ranges, address);
    while (i-- && ranges->items[i].reach > address)
        if (ranges->items[i].end > address)
            return &ranges->items[i];
    return NULL;
}

#define RANGES_FOREACH(range, ranges, address)                                                     \
    for (const struct pd_range *range = NULL; (range = pd_ranges_find(ranges, address, range));)

#endif
