/* What every file of the library uses: errors, scope cleanup and small arithmetic. */
#pragma once

#include <perfdata/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define BIT(n) (UINT64_C(1) << (n))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        perfdata_error *try_error = (call);                                                        \
        if (__builtin_expect(try_error != NULL, 0))                                                \
            return try_error;                                                                      \
    } while (0)

/* Returns from the calling function if `allocation` is NULL. */
#define TRY_ALLOC(allocation)                                                                      \
    do {                                                                                           \
        if (!(allocation))                                                                         \
            return pd_failure(pd_no_memory());                                                     \
    } while (0)

NEVER_NULL perfdata_error *pd_no_memory(void);
NEVER_NULL perfdata_error *pd_error(enum perfdata_error_kind kind, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* The message is followed by the meaning of the errno value `number`. */
NEVER_NULL perfdata_error *pd_system_error(int number, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a database whose contents make no sense. */
#define pd_damaged(format, ...)                                                                    \
    pd_error(PERFDATA_ERROR_FORMAT,                                                                \
             "the database is damaged: " format "; import its recordings again", __VA_ARGS__)

/* Tells the static analyser, which overlooks NEVER_NULL, that this is no success. */
static inline perfdata_error *pd_failure(perfdata_error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

/* Of two outcomes, returns the earlier failure and frees the other. */
perfdata_error *pd_first_error(perfdata_error *first, perfdata_error *second);

/* Copies a caller's sized options struct, or NULL, into `ours`, with zero for what it lacks. */
perfdata_error *pd_copy_options(void *ours, size_t size, const void *theirs);

/* Asks for huge pages behind a large allocation that is not yet touched, which spares page faults
 * and TLB misses. */
void pd_prefer_huge_pages(void *memory, size_t size);

/* Zeroed memory that is used at random, on huge pages if it is large. NULL when there is none. */
void *pd_table_alloc(size_t size);
void pd_table_free(void *memory, size_t size);

/* A variable marked with one of these is released when it goes out of scope. */
#define AUTO(destructor) __attribute__((cleanup(destructor)))
#define AUTO_FREE AUTO(pd_free_pointer)
#define AUTO_CLOSE AUTO(pd_close_descriptor)

/* Takes a pointer out of a variable, so that it outlives the scope. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type taken = (pointer);                                                             \
        (pointer) = NULL;                                                                          \
        taken;                                                                                     \
    })

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define SWAP(a, b)                                                                                 \
    ({                                                                                             \
        __auto_type swapped = (a);                                                                 \
        (a) = (b);                                                                                 \
        (b) = swapped;                                                                             \
    })

static inline int64_t pd_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

static inline bool pd_is_zero(const void *bytes, size_t size)
{
    const char *start = bytes;
    return !size || (!*start && !memcmp(start, start + 1, size - 1));
}

static inline void pd_free_pointer(void *variable)
{
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}

static inline void pd_close_descriptor(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* Plain x86-64 has no instruction for this, and __builtin_popcountll() is a call there. */
static inline unsigned pd_count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_MAX / 3;
    bits = (bits & UINT64_MAX / 5) + (bits >> 2 & UINT64_MAX / 5);
    return ((bits + (bits >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56;
}
