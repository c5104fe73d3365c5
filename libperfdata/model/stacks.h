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

/* The child of `parent` with `frame`, or 0. */
static inline uint32_t pd_child_stack(const struct pd_profile *profile,
                                      const struct pd_map *branches, uint32_t parent,
                                      uint32_t frame)
{
    if (parent + 1 == profile->stacks.count)
        return 0;
    struct pd_stack next = profile->stacks.items[parent + 1];
    if (next.parent == parent && next.frame == frame)
        return parent + 1;
    return pd_map_get(branches, (uint64_t)parent << 32 | frame);
}

/* Moves `*stack` to its child with `frame`, which is added if it is new. */
static inline perfdata_error *pd_descend(struct pd_profile *profile, struct pd_map *branches,
                                         uint32_t frame, uint32_t *stack)
{
    __auto_type stacks = &profile->stacks;
    uint32_t parent = *stack;
    if ((*stack = pd_child_stack(profile, branches, parent, frame)))
        return NULL;
    if (parent + 1 < stacks->count)
        TRY(pd_map_add(branches, (uint64_t)parent << 32 | frame, stacks->count));
    if (stacks->count == PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    *stack = stacks->count;
    return VEC_PUSH(stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

#endif
