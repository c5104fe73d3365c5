/* Sorting and searching arrays of structs whose first member is a uint64_t key; and address ranges
 * that may overlap or nest: add them, sort once, then ask which cover an address. */
#pragma once

#include "base/base.h"
#include "base/vec.h"

/* Stable, in linear time, with two words of scratch memory for each item. */
perfdata_error *pd_sort(void *items, size_t count, size_t item_size);

/* How many of the sorted items have a key of at most `key`. */
static inline size_t pd_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (count) { /* without a branch, which could not be foreseen */
        size_t half = count / 2;
        uint64_t middle = *(const uint64_t *)((const char *)items + (low + half) * item_size);
        low += (count - half) & -(size_t)(middle <= key);
        count = half;
    }
    return low;
}

#define VEC_SORT(vec) pd_sort((vec)->items, (vec)->count, sizeof *(vec)->items)
#define VEC_COUNT_UP_TO(vec, key)                                                                  \
    pd_count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, key)

struct pd_range {
    uint64_t start, end;
    uint64_t wider; /* the place, from 1, of the nearest range before it that ends later; or 0 */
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
    struct pd_range *items = ranges->items;
    for (size_t i = 0; i < ranges->count; i++) {
        size_t wider = i;
        while (wider && items[wider - 1].end <= items[i].end)
            wider = items[wider - 1].wider;
        items[i].wider = wider;
    }
    return NULL;
}

/* The last of the first `count` ranges that ends after `address`, or NULL. The cost is the depth of
 * nesting, however many small ranges a large one holds. */
static inline const struct pd_range *pd_ranges_last_past(const pd_ranges *ranges, size_t count,
                                                         uint64_t address)
{
    while (count && ranges->items[count - 1].end <= address)
        count = ranges->items[count - 1].wider;
    return count ? &ranges->items[count - 1] : NULL;
}

/* The next range that covers `address` after `previous`, which is NULL at first. Those that start
 * later come first, and of those that start together, the one added last. */
static inline const struct pd_range *pd_ranges_find(const pd_ranges *ranges, uint64_t address,
                                                    const struct pd_range *previous)
{
    size_t i = previous ? (size_t)(previous - ranges->items) : VEC_COUNT_UP_TO(ranges, address);
    return pd_ranges_last_past(ranges, i, address);
}

#define RANGES_FOREACH(range, ranges, address)                                                     \
    for (const struct pd_range *range = NULL; (range = pd_ranges_find(ranges, address, range));)
