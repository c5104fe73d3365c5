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

#define PD_BRANCHES_OFF (UINT32_C(1) << 31)

struct pd_branch_slot {
    uint32_t parent, child;
};

/* The children of each stack. A stack's first child is nearly always the next stack, so only the
 * other children need a hash table. All zero is a tree of stack 0 alone. */
struct pd_children {
    VEC(uint32_t) frames; /* from stack 1 on, with PD_BRANCHES_OFF for those in the table */
    struct pd_branch_slot *slots;
    size_t capacity, count;
};

static inline uint64_t pd_branch_hash(uint32_t parent, uint32_t frame)
{
    return pd_hash((uint64_t)parent << 32 | frame);
}

/* The child of `parent` with `frame`, or 0. */
static inline uint32_t pd_child_stack(const struct pd_children *branches, uint32_t parent,
                                      uint32_t frame)
{
    const uint32_t *frames = branches->frames.items;
    if (parent == branches->frames.count)
        return 0;
    if (frames[parent] == frame)
        return parent + 1;
    for (size_t i = pd_branch_hash(parent, frame); branches->count; i++) {
        struct pd_branch_slot slot = branches->slots[i & (branches->capacity - 1)];
        if (!slot.child ||
            (slot.parent == parent && frames[slot.child - 1] == (frame | PD_BRANCHES_OFF)))
            return slot.child;
    }
    return 0;
}

perfdata_error *pd_add_branch(struct pd_children *branches, uint32_t parent, uint32_t child);

/* Moves `*stack` to its child with `frame`. If that is new, it is added to `stacks`. */
static inline perfdata_error *pd_descend(struct pd_children *branches, pd_stacks *stacks,
                                         uint32_t frame, uint32_t *stack)
{
    uint32_t parent = *stack, last = branches->frames.count;
    if ((*stack = pd_child_stack(branches, parent, frame)))
        return NULL;
    if (last + 1 == PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    *stack = last + 1;
    TRY(VEC_PUSH(&branches->frames, parent == last ? frame : frame | PD_BRANCHES_OFF));
    if (parent != last)
        TRY(pd_add_branch(branches, parent, *stack));
    return VEC_PUSH(stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

void pd_children_free(struct pd_children *branches);

#endif
