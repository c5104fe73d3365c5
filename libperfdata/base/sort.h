/* Sorting and searching arrays of structs whose first member is a uint64_t key. */
#ifndef PD_BASE_SORT_H
#define PD_BASE_SORT_H

#include "base/base.h"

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

#endif
