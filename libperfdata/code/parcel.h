/* Excerpts that wait for their fingerprints and their compression. Cutting them out needs their
 * object's indexes, which one thread uses at a time. This, the larger half, needs nothing else. */
#ifndef PD_CODE_PARCEL_H
#define PD_CODE_PARCEL_H

#include "base/arena.h"
#include "base/pool.h"
#include "code/fingerprint.h"

struct pd_packed_excerpt {
    uint64_t fingerprint; /* may be 0 */
    const uint8_t *bytes; /* NULL if only that was wanted */
    size_t size;
    const char *const *files; /* of its lines, ending in NULL */
};

/* It comes from calloc(), and owns the packed bytes, so it outlives its job. */
struct pd_parcel {
    struct pd_job job;
    struct pd_lane lane;
    struct pd_parcel *next; /* of the same owner */
    VEC(struct pd_parcel_item) items;
    pd_bytes plain;
    struct pd_arena packed;
};

/* What is to become of an excerpt. */
struct pd_packing {
    struct pd_packed_excerpt *result; /* all but its `files` is set once the job has ended */
    bool wants_bytes, wants_fingerprint;
    uint64_t fixed_start, fixed_end; /* as for pd_fingerprint() */
};

perfdata_error *pd_parcel_add(struct pd_parcel *parcel, const struct pd_excerpt *excerpt,
                              struct pd_packing packing);

static inline bool pd_parcel_is_full(const struct pd_parcel *parcel)
{
    return parcel->plain.count >= 1 << 17;
}

perfdata_error *pd_parcel_send(struct pd_parcel *parcel, struct pd_pool *pool);

/* Frees those that follow it too. Accepts NULL. */
void pd_parcels_free(struct pd_parcel *parcel);

#endif
