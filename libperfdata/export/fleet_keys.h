/* The keys of a Parquet export. Each is a hash of content alone, so hosts agree without talking.
 * doc/fleet.md defines them, and they can never change.
 *
 * A stack there has functions and no addresses or lines. That makes them far fewer, and lets most
 * of them outlast a new build. */
#pragma once

#include "model/snapshot.h"

/* A function as it is exported. */
struct pd_keyed_function {
    const char *name, *object; /* neither is NULL */
    int64_t key;
};

struct pd_keyed {
    int64_t key;
    bool is_used; /* by a sample */
};

/* Set the first member and zero the rest. It takes nine bytes for each of the profile's stacks. */
struct pd_fleet_keys {
    const struct pd_profile *profile;

    VEC(struct pd_keyed_function) functions;
    VEC(struct pd_keyed) locations;
    int64_t *stack_keys;
    uint8_t *stack_states;
    bool *reached_frames;        /* by a stack whose key is known */
    struct pd_known_call *calls; /* the latest that were hashed */
    VEC(uint32_t) unplaced;      /* scratch space */
    struct pd_arena titles;
};

perfdata_error *pd_fleet_keys_init(struct pd_fleet_keys *keys);
void pd_fleet_keys_free(struct pd_fleet_keys *keys);

/* Marks a stack, which is not 0, and its innermost location as used. */
perfdata_error *pd_use_stack(struct pd_fleet_keys *keys, uint32_t stack);

/* Sets the keys of those two, once they have been used. */
void pd_keys_of_stack(const struct pd_fleet_keys *keys, uint32_t stack, int64_t *stack_key,
                      int64_t *frame_key);

/* After the last use: leaves only one used of the stacks, or the locations, that share a key. Sets
 * `*hash` to one of all their keys. */
perfdata_error *pd_keep_distinct(struct pd_fleet_keys *keys, uint64_t *hash);

bool pd_is_stack_used(const struct pd_fleet_keys *keys, uint32_t stack);

/* It does not depend on the recording's path, label, tags or date. The samples have been loaded. */
perfdata_error *pd_recording_key(const struct pd_snapshot *snapshot, int64_t *key);

int64_t pd_text_key(const char *text);
