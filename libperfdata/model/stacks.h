/* Growing a profile's tree of stacks. Whatever makes stacks makes them here, one frame at a time
 * from the outermost.
 *
 * A node's first child is nearly always the next node, so only the other children need the hash
 * table `branches`, which starts empty and is the caller's to free. */
#ifndef PD_MODEL_STACKS_H
#define PD_MODEL_STACKS_H

#include "model/profile.h"

enum { PD_MOST_ITEMS = INT32_MAX }; /* frames or stacks in a profile */

NEVER_NULL static inline perfdata_error *pd_too_many(const char *things)
{
    return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                    "there are more than %d distinct %s; record for a shorter time", PD_MOST_ITEMS,
                    things);
}

/* Moves `*stack` to its child with `frame`, which is added if it is new. */
static inline perfdata_error *pd_descend(struct pd_profile *profile, struct pd_map *branches,
                                         uint32_t frame, uint32_t *stack)
{
    __auto_type stacks = &profile->stacks;
    uint32_t parent = *stack, next = parent + 1;
    if (next < stacks->count) {
        if (stacks->items[next].parent == parent && stacks->items[next].frame == frame) {
            *stack = next;
            return NULL;
        }
        uint64_t key = (uint64_t)parent << 32 | frame;
        if ((*stack = pd_map_get(branches, key)))
            return NULL;
        TRY(pd_map_add(branches, key, stacks->count));
    }
    if (stacks->count == PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    *stack = stacks->count;
    return VEC_PUSH(stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

#endif
