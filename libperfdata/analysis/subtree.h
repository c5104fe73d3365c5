/* A subtree: the stacks that have a cost, and their callers, in depth-first order.
 *
 * Totals and call trees are read from it. It takes time and memory for those stacks alone, so a
 * narrow selection of a large profile is cheap. All that lies under a node is a range of nodes, and
 * its cost is the difference of two running sums. So other costs need only other sums. */
#pragma once

#include "base/stop.h"
#include "model/costs.h"
#include "model/profile.h"
#include "model/samples.h"

#include <perfdata/filter.h>

struct pd_subtree_node {
    uint32_t first_location; /* these three are its frame's */
    uint16_t levels, inference;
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

/* A stack has at most one cost. An earlier subtree is replaced, and its memory used again. The
 * caller frees it even on failure. */
perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_stack_costs *stack_costs);

/* Gives it other costs, whose stacks all had one when it was built. Nodes can
 * then be without any cost. The time follows the stack costs, and not the nodes. */
void pd_subtree_sum_again(struct pd_subtree *subtree, const pd_stack_costs *stack_costs);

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

/* Sorted samples: a selection's samples, in the order of the nodes of its subtree.
 *
 * It takes 24 bytes a sample. The costs of any times, threads and processors are then one pass
 * through it, which decodes nothing and goes through memory in order. */

struct pd_sorted_sample {
    uint64_t elapsed_ns; /* UINT64_MAX if it is unknown */
    uint64_t period;
    uint32_t task;
    int32_t cpu;
};

/* The entries of one stack. */
struct pd_stack_samples {
    size_t end;
    uint32_t stack;
};

/* All zero is empty. */
struct pd_sorted_samples {
    struct pd_sorted_sample *entries;
    size_t count;
    struct pd_stack_samples *stacks; /* in the order of the subtree's sums */
};

/* Makes room for the samples that the subtree was built from. The caller frees it even on failure.
 */
perfdata_error *pd_sorted_samples_open(struct pd_sorted_samples *sorted,
                                       const struct pd_subtree *subtree);

/* Enters some of those samples. All must be entered, once, before it is summed. */
void pd_sorted_samples_add(struct pd_sorted_samples *sorted, const struct pd_subtree *subtree,
                           const struct pd_sample_origin *origin, const pd_sample_list *samples);

/* Gives the stack costs and the subtree the costs of the filter's times and processors, in the
 * tasks that are kept. */
perfdata_error *pd_sorted_samples_sum(const struct pd_sorted_samples *sorted,
                                      const struct perfdata_filter *filter, const bool *kept_tasks,
                                      struct pd_subtree *subtree, pd_stack_costs *stack_costs);

void pd_sorted_samples_free(struct pd_sorted_samples *sorted);
