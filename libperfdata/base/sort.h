/* Sorting and searching arrays of structs whose first member is a uint64_t key. */
#ifndef PD_BASE_SORT_H
#define PD_BASE_SORT_H

#include "base/base.h"

/* Stable, in linear time, with a scratch copy of the array. */
perfdata_error *pd_sort(void *items, size_t count, size_t item_size);

/* How many of the sorted items have a key of at most `key`. */
static inline size_t pd_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define VEC_SORT(vec) pd_sort((vec)->items, (vec)->count, sizeof *(vec)->items)
#define VEC_COUNT_UP_TO(vec, key)                                                                  \
    pd_count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, key)

#endif
