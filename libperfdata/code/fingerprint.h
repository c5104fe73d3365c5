/* Excerpts that wait for their fingerprints and their compression. Cutting them out needs their
 * object's indexes, which one thread uses at a time. This, the larger half, needs nothing else. */
#pragma once

#include "base/arena.h"
#include "base/pool.h"
#include "code/excerpt.h"

struct pd_packed_excerpt {
    uint64_t fingerprint; /* may be 0 */
    const uint8_t *bytes; /* NULL if only that was wanted */
    size_t size;
    const char *const *files; /* of its lines, ending in NULL */
};

/* It comes from calloc(), and owns the packed bytes, so it outlives its job. */
struct pd_code_batch {
    struct pd_job job;
    struct pd_serial_queue queue;
    struct pd_code_batch *next; /* of the same owner */
    VEC(struct pd_code_batch_item) items;
    pd_bytes plain;
    struct pd_arena packed;
};

/* What is to become of an excerpt. */
struct pd_packing {
    struct pd_packed_excerpt *result; /* all but its `files` is set once the job has ended */
    bool wants_bytes, wants_fingerprint;
    uint64_t fixed_start, fixed_end; /* as for pd_fingerprint() */
};

perfdata_error *pd_code_batch_add(struct pd_code_batch *batch, const struct pd_excerpt *excerpt,
                                  struct pd_packing packing);

static inline bool pd_code_batch_is_full(const struct pd_code_batch *batch)
{
    return batch->plain.count >= 1 << 17;
}

perfdata_error *pd_code_batch_send(struct pd_code_batch *batch, struct pd_pool *pool);

/* Frees those that follow it too. Accepts NULL. */
void pd_code_batches_free(struct pd_code_batch *batch);
