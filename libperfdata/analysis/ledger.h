/* A ledger: a selection's samples, in the order of the nodes of its subtree.
 *
 * It takes 24 bytes a sample. The costs of any times, threads and processors are then one pass
 * through it, which decodes nothing and goes through memory in order. */
#ifndef PD_ANALYSIS_LEDGER_H
#define PD_ANALYSIS_LEDGER_H

#include "analysis/subtree.h"
#include "model/samples.h"

#include <perfdata/filter.h>

struct pd_ledger_entry {
    uint64_t elapsed_ns; /* UINT64_MAX if it is unknown */
    uint64_t period;
    uint32_t task;
    int32_t cpu;
};

/* The entries of one stack. */
struct pd_account {
    size_t end;
    uint32_t stack;
};

/* All zero is empty. */
struct pd_ledger {
    struct pd_ledger_entry *entries;
    size_t count;
    struct pd_account *accounts; /* in the order of the subtree's sums */
};

/* Makes room for the samples that the subtree was built from. The caller frees it even on failure.
 */
perfdata_error *pd_ledger_open(struct pd_ledger *ledger, const struct pd_subtree *subtree);

/* Enters some of those samples. All must be entered, once, before it is weighed. */
void pd_ledger_enter(struct pd_ledger *ledger, const struct pd_subtree *subtree,
                     const struct pd_sample_origin *origin, const pd_sample_list *samples);

/* Gives the weights and the subtree the costs of the filter's times and processors, in the tasks
 * that are kept. */
perfdata_error *pd_ledger_weigh(const struct pd_ledger *ledger,
                                const struct perfdata_filter *filter, const bool *kept_tasks,
                                struct pd_subtree *subtree, pd_weights *weights);

void pd_ledger_free(struct pd_ledger *ledger);

#endif
