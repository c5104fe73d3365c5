/* Growing a profile's tree of stacks. Whatever makes stacks makes them here, one frame at a time
 * from the outermost. */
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

/* The children of each stack. A stack's first child is nearly always the next stack, so only the
 * other children need a hash table. All zero is a tree of stack 0 alone. */
struct pd_branches {
    VEC(uint32_t) next;   /* by stack: 1 + the frame of the next if that is its child, or else 0 */
    struct pd_map others; /* by parent and frame */
};

/* The child of `parent` with `frame`, or 0. */
static inline uint32_t pd_child_stack(const struct pd_branches *branches, uint32_t parent,
                                      uint32_t frame)
{
    if (parent == branches->next.count)
        return 0;
    if (branches->next.items[parent] == frame + 1)
        return parent + 1;
    return pd_map_get(&branches->others, (uint64_t)parent << 32 | frame);
}

/* Moves `*stack` to its child with `frame`. If that is new, it is added to `stacks`. */
static inline perfdata_error *pd_descend(struct pd_branches *branches, pd_stacks *stacks,
                                         uint32_t frame, uint32_t *stack)
{
    uint32_t parent = *stack, last = branches->next.count;
    if ((*stack = pd_child_stack(branches, parent, frame)))
        return NULL;
    if (last + 1 == PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    if (parent != last)
        TRY(pd_map_add(&branches->others, (uint64_t)parent << 32 | frame, last + 1));
    TRY(VEC_PUSH(&branches->next, parent == last ? frame + 1 : 0));
    *stack = last + 1;
    return VEC_PUSH(stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

static inline void pd_branches_free(struct pd_branches *branches)
{
    VEC_FREE(&branches->next);
    pd_map_free(&branches->others);
}

#endif
