/* A selection's samples, in the order of the nodes of its subtree.
 *
 * They take 12 bytes each. The costs of any times, threads and processors are then one pass
 * through them, which decodes nothing and goes through memory in order. */
#pragma once

#include "analysis/subtree.h"
#include "model/samples.h"

#include <perfdata/filter.h>

/* What many samples share: a task, a processor, and the upper halves of their time and period. */
struct pd_sample_kind {
    uint32_t task;
    int32_t cpu;
    uint32_t elapsed, period;
};

/* Its time is all ones if it is unknown. */
struct pd_sorted_sample {
    uint32_t elapsed, period, kind;
};

/* All zero is empty. */
struct pd_sorted_samples {
    struct pd_sorted_sample *entries;
    size_t count;
    struct pd_stack_samples {
        uint32_t end, stack;
    } * stacks; /* in the order of the subtree's sums */
    VEC(struct pd_sample_kind) kinds;
    struct pd_map kind_numbers; /* from 1, by a hash */
};

enum { PD_MOST_SORTED_SAMPLES = INT32_MAX };

/* Makes room for the samples that the subtree was built from. The caller frees it even on failure.
 */
perfdata_error *pd_sorted_samples_open(struct pd_sorted_samples *sorted,
                                       const struct pd_subtree *subtree);

/* Enters some of those samples. All must be entered, once, before it is summed. */
perfdata_error *pd_sorted_samples_add(struct pd_sorted_samples *sorted,
                                      const struct pd_subtree *subtree,
                                      const struct pd_sample_origin *origin,
                                      const pd_sample_list *samples);

/* Gives the stack costs and the subtree the costs of the filter's times and processors, in the
 * tasks that are kept. */
perfdata_error *pd_sorted_samples_sum(const struct pd_sorted_samples *sorted,
                                      const struct perfdata_filter *filter, const bool *kept_tasks,
                                      struct pd_subtree *subtree, pd_stack_costs *stack_costs);

void pd_sorted_samples_free(struct pd_sorted_samples *sorted);
