/* Self and total cost by function. */
#ifndef PD_ANALYSIS_FUNCTIONS_H
#define PD_ANALYSIS_FUNCTIONS_H

#include "analysis/selection.h"

/* Sums `weights` by `keys`, as pd_totals() does, into an array that the caller frees. */
perfdata_error *pd_sum_by_key(perfdata_selection *selection, struct pd_weights *weights,
                              const uint32_t *keys, size_t key_count, struct pd_total **totals);

/* The same with each location's function as its key. */
perfdata_error *pd_sum_by_function(perfdata_selection *selection, struct pd_weights *weights,
                                   struct pd_total **totals);

/* The same for the whole selection. It reads the import's totals where they apply, and then loads
 * no stack. */
perfdata_error *pd_function_totals(perfdata_selection *selection, struct pd_total **totals);

#endif
