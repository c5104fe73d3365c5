/* Self and total cost by function. */
#ifndef PD_ANALYSIS_FUNCTIONS_H
#define PD_ANALYSIS_FUNCTIONS_H

#include "analysis/selection.h"
#include "analysis/totals.h"

/* Sums `weights` by `keys`, as pd_totals() does, into an array that the caller frees. */
perfdata_error *pd_sum_by_key(perfdata_selection *selection, pd_weights *weights,
                              const uint32_t *keys, size_t key_count, struct pd_total **totals);

/* The same with each location's function as its key. */
perfdata_error *pd_sum_by_function(perfdata_selection *selection, pd_weights *weights,
                                   struct pd_total **totals);

#endif
