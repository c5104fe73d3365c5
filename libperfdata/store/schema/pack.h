/* A profile's frames, locations and stacks as bytes, which load many times faster than rows. They
 * are packed once it has names, and checked as they are unpacked. */
#pragma once

#include "base/cursor.h"
#include "model/profile.h"

/* What a row of _packs holds. The database stores these numbers. */
enum pd_pack_part {
    PD_PACK_PROFILE = 0, /* a piece of these bytes */
    PD_PACK_SAMPLES = 1, /* a block, as model/samples.h has them */
    PD_PACK_INTERVALS = 2,
};

/* The ids of a profile's functions and paths in the database, by their numbers. Item 0 is 0. */
struct pd_name_ids {
    VEC(int64_t) functions, paths;
};

static inline void pd_name_ids_free(struct pd_name_ids *ids)
{
    VEC_FREE(&ids->functions);
    VEC_FREE(&ids->paths);
}

perfdata_error *pd_pack_profile(const struct pd_profile *profile, const struct pd_name_ids *ids,
                                pd_bytes *bytes);

/* The profile has its objects, and gets all else but the text of its functions and paths. The bytes
 * are untrusted. */
perfdata_error *pd_unpack_profile(const pd_bytes *bytes, struct pd_profile *profile,
                                  struct pd_name_ids *ids);
