/* From the runs' weights to series that can be tested. */
#ifndef PD_DIFF_MEASURE_H
#define PD_DIFF_MEASURE_H

#include "diff/state.h"

/* Fills in the comparison's series and mean costs from its runs. */
perfdata_error *pd_diff_measure(struct pd_comparison *comparison, struct pd_stop stop);

/* The summed self cost of the marked nodes, in time linear in the runs' distinct stacks. */
struct pd_series pd_measure_nodes(const struct pd_comparison *comparison, const bool *marks);

/* Fills a zeroed series for each of some nodes, with all that it calls. They have no exposure. */
perfdata_error *pd_measure_subtrees(const struct pd_comparison *comparison, const uint32_t *nodes,
                                    size_t count, struct pd_series *series);

#endif
