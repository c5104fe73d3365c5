/* A queue of items of one size, in bounded memory. Its oldest and its newest items are in memory, a
 * few MiB of each, and any between them are in a scratch file. */
#pragma once

#include "base/cursor.h"

/* All zero is empty. Every call must give the same size. */
struct pd_spool {
    pd_bytes oldest, newest;
    size_t taken;           /* bytes of `oldest` */
    uint64_t read, written; /* offsets in the scratch file */
    int scratch;
    bool has_scratch;
};

perfdata_error *pd_spool_push(struct pd_spool *spool, const void *item, size_t size);

/* Sets `*item` to the oldest, or to NULL if there is none. It is valid until the next call. */
perfdata_error *pd_spool_peek(struct pd_spool *spool, size_t size, const void **item);

/* Drops the item that was just peeked at. */
static inline void pd_spool_pop(struct pd_spool *spool, size_t size)
{
    spool->taken += size;
}

static inline bool pd_spool_is_empty(const struct pd_spool *spool)
{
    return spool->taken == spool->oldest.count && spool->read == spool->written &&
           !spool->newest.count;
}

void pd_spool_free(struct pd_spool *spool);
