/* A subtree: the stacks that some weights reach, in depth-first order, with their costs.
 *
 * Totals and call trees are read from it. It takes time and memory for those stacks alone, so a
 * narrow selection of a large profile is cheap. All that lies under a node is a range of nodes, and
 * its cost is the difference of two running sums. So other weights need only other sums. */
#ifndef PD_ANALYSIS_SUBTREE_H
#define PD_ANALYSIS_SUBTREE_H

#include "model/profile.h"
#include "model/weights.h"

struct pd_subtree_node {
    uint32_t first_location, levels; /* of its frame */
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
    size_t capacity;              /* in nodes; the builder's own arrays follow them */
    struct pd_stack_bits *stacks; /* those that have a node */
};

/* A stack has at most one weight. An earlier subtree is replaced, and its memory used again. The
 * caller frees it even on failure. */
perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_weights *weights);

/* Gives it the costs of other weights, whose stacks all had one when it was built. Nodes can then
 * be without any cost. The time follows the weights, and not the nodes. */
void pd_subtree_reweigh(struct pd_subtree *subtree, const pd_weights *weights);

/* The `sum_before` of a stack's node. It had a weight when the subtree was built. */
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

static inline bool pd_has_weight(const struct pd_subtree *subtree, uint32_t node)
{
    return subtree->nodes[node].sum_before != subtree->nodes[node + 1].sum_before &&
           pd_own_cost(subtree, node).samples;
}

static inline struct pd_cost pd_cost_under(const struct pd_subtree *subtree, uint32_t node)
{
    return pd_cost_of_nodes(subtree, node, subtree->nodes[node].end);
}

#endif
