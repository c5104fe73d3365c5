/* A subtree: the stacks that have a cost, and their callers, in depth-first order.
 *
 * Totals and call trees are read from it. It takes time and memory for those stacks alone, so a
 * narrow selection of a large profile is cheap. All that lies under a node is a range of nodes, and
 * its cost is the difference of two running sums. So other costs need only other sums.
 *
 * Most stacks have no cost and one child, which is the next stack. A node is a whole chain of
 * those, so there are at most about two nodes for each cost. */
#pragma once

#include "base/stop.h"
#include "model/costs.h"
#include "model/profile.h"

struct pd_subtree_node {
    /* Each of its stacks calls the next. Only the last can have a cost or other children, and only
     * the first a joined frame. */
    uint32_t first_stack, last_stack;
    uint32_t first_frame, last_frame; /* of those, which would be two more cache misses */
    uint32_t parent;
    uint32_t end;        /* after its last descendant, and so its next sibling if it has one */
    uint32_t sum_before; /* the place in `sums` of the cost of all earlier nodes */
};

/* All zero is empty. Node 0 is stack 0. One more node follows the last, for its `sum_before`. */
struct pd_subtree {
    const struct pd_profile *profile;
    struct pd_subtree_node *nodes;
    size_t count;
    VEC(struct pd_cost) sums;
    size_t capacity;              /* in nodes; an array of their places follows them */
    struct pd_stack_bits *stacks; /* those that end a node */
    bool has_joins;
};

/* A stack has at most one cost. An earlier subtree is replaced, and its memory used again. The
 * caller frees it even on failure. */
perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_stack_costs *stack_costs);

/* Gives it other costs, whose stacks all had one when it was built. Nodes can
 * then be without any cost. The time follows the stack costs, and not the nodes. */
void pd_subtree_sum_again(struct pd_subtree *subtree, const pd_stack_costs *stack_costs);

/* The `sum_before` of the node of a stack that had a cost when the subtree was built. */
uint32_t pd_sum_before(const struct pd_subtree *subtree, uint32_t stack);

void pd_subtree_free(struct pd_subtree *subtree);

static inline struct pd_cost pd_cost_of_nodes(const struct pd_subtree *subtree, uint32_t first,
                                              uint32_t end)
{
    struct pd_cost before = subtree->sums.items[subtree->nodes[first].sum_before];
    struct pd_cost after = subtree->sums.items[subtree->nodes[end].sum_before];
    return (struct pd_cost){.samples = after.samples - before.samples,
                            .period = after.period - before.period};
}

static inline struct pd_cost pd_own_cost(const struct pd_subtree *subtree, uint32_t node)
{
    return pd_cost_of_nodes(subtree, node, node + 1);
}

static inline bool pd_has_own_cost(const struct pd_subtree *subtree, uint32_t node)
{
    return subtree->nodes[node].sum_before != subtree->nodes[node + 1].sum_before &&
           pd_own_cost(subtree, node).samples;
}

static inline struct pd_cost pd_cost_under(const struct pd_subtree *subtree, uint32_t node)
{
    return pd_cost_of_nodes(subtree, node, subtree->nodes[node].end);
}

/* Gives each of a profile's locations a key below `count`. A location with key 0 is passed over. */
struct pd_keys {
    const uint32_t *of_location;
    size_t count;
};

/* Makes an array by key, which the caller frees. Self cost goes to a stack's innermost key, and
 * total cost to each of its distinct keys once. The time is linear in the subtree. */
perfdata_error *pd_sum_by_key(const struct pd_subtree *subtree, struct pd_keys keys,
                              struct pd_stop stop, struct pd_total **totals);

/* The same with each location's function as its key. */
perfdata_error *pd_sum_by_function(const struct pd_subtree *subtree, struct pd_stop stop,
                                   struct pd_total **totals);

/* As pd_sum_by_key(), where the keys are by frame and not by location. */
perfdata_error *pd_sum_by_frame(const struct pd_profile *profile, const pd_stack_costs *stack_costs,
                                struct pd_keys keys, struct pd_stop stop, struct pd_total **totals);
