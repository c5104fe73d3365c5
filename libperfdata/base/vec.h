/* A growable array of any type. All zero is empty. Growing moves the items. */
#pragma once

#include "base/base.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* `items` comes first, so freeing the pointer at a vector's address frees the vector. */
#define AUTO_VEC AUTO_FREE

perfdata_error *pd_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Tells the static analyser what it cannot follow, such as that a vector with room has items. */
#ifdef __clang_analyzer__
#define PD_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#else
#define PD_ASSUME(condition) ((void)0)
#endif

/* Makes room for `total` items in all. */
#define VEC_RESERVE(vec, total)                                                                    \
    ((total) <= (vec)->capacity                                                                    \
         ? NULL                                                                                    \
         : pd_vec_grow(&(vec)->items, &(vec)->capacity, (total), sizeof *(vec)->items))

/* Likewise, for a vector that will be filled at once and not grow further. */
#define VEC_RESERVE_LARGE(vec, total)                                                              \
    ({                                                                                             \
        perfdata_error *reserve_error = VEC_RESERVE(vec, total);                                   \
        pd_prefer_huge_pages((vec)->items, (vec)->capacity * sizeof *(vec)->items);                \
        reserve_error;                                                                             \
    })

#define VEC_PUSH(vec, ...)                                                                         \
    ({                                                                                             \
        perfdata_error *push_error = VEC_RESERVE(vec, (vec)->count + 1);                           \
        if (!push_error) {                                                                         \
            PD_ASSUME((vec)->items);                                                               \
            (vec)->items[(vec)->count] = (__VA_ARGS__);                                            \
            (vec)->count++;                                                                        \
        }                                                                                          \
        push_error;                                                                                \
    })

/* Adds copies of `number` items. */
#define VEC_APPEND(vec, first, number)                                                             \
    ({                                                                                             \
        size_t appended = (number);                                                                \
        perfdata_error *append_error = VEC_RESERVE(vec, (vec)->count + appended);                  \
        if (!append_error && appended) {                                                           \
            PD_ASSUME((vec)->items);                                                               \
            memcpy((vec)->items + (vec)->count, first, appended * sizeof *(vec)->items);           \
            (vec)->count += appended;                                                              \
        }                                                                                          \
        append_error;                                                                              \
    })

/* Adds zeroed items until there are at least `total`. */
#define VEC_EXTEND(vec, total)                                                                     \
    ({                                                                                             \
        size_t wanted = (total);                                                                   \
        perfdata_error *extend_error = VEC_RESERVE(vec, wanted);                                   \
        if (!extend_error && wanted > (vec)->count) {                                              \
            memset((vec)->items + (vec)->count, 0,                                                 \
                   (wanted - (vec)->count) * sizeof *(vec)->items);                                \
            (vec)->count = wanted;                                                                 \
        }                                                                                          \
        extend_error;                                                                              \
    })

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

/* `item` points at each item in turn. */
#define VEC_FOREACH(item, vec)                                                                     \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

#define VEC_FREE(vec) (free((vec)->items), memset((vec), 0, sizeof *(vec)))
