/* The keys of a Parquet export. Each is a hash of content alone, so hosts agree without talking.
 * doc/fleet.md defines them, and they can never change.
 *
 * A stack there has functions and no addresses or lines. That makes them far fewer, and lets most
 * of them outlast a new build. */
#ifndef PD_EXPORT_FLEET_KEYS_H
#define PD_EXPORT_FLEET_KEYS_H

#include "model/snapshot.h"
#include "model/stacks.h"

/* A function as it is exported. */
struct pd_keyed_function {
    const char *name, *object; /* neither is NULL */
    int64_t key;
};

struct pd_keyed {
    int64_t key;
    bool is_used; /* by a sample */
};

/* Set the first member and zero the rest. */
struct pd_fleet_keys {
    const struct pd_profile *profile;

    VEC(struct pd_keyed_function) functions;
    VEC(struct pd_keyed) locations;
    pd_stacks nodes; /* the tree of functions: each has one as its frame */
    VEC(struct pd_keyed) node_keys;
    struct pd_children branches;
    uint32_t *node_of;      /* by stack; 0 until it is known */
    VEC(uint32_t) unplaced; /* scratch space */
    struct pd_arena titles;
};

perfdata_error *pd_fleet_keys_init(struct pd_fleet_keys *keys);
void pd_fleet_keys_free(struct pd_fleet_keys *keys);

/* Sets the keys of a stack, which is not 0, and of its innermost location. Marks both as used. */
perfdata_error *pd_use_stack(struct pd_fleet_keys *keys, uint32_t stack, int64_t *stack_key,
                             int64_t *frame_key);

/* It does not depend on the recording's path, label, tags or date. The samples have been loaded. */
perfdata_error *pd_recording_key(const struct pd_snapshot *snapshot, int64_t *key);

/* Of the stacks and frames that are used. */
uint64_t pd_used_keys_hash(const struct pd_fleet_keys *keys);

#endif
