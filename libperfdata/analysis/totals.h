/* Self and total cost, by function, by line or by any other key of a location. */
#ifndef PD_ANALYSIS_TOTALS_H
#define PD_ANALYSIS_TOTALS_H

#include "analysis/subtree.h"
#include "base/stop.h"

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
perfdata_error *pd_sum_by_frame(const struct pd_profile *profile, const pd_weights *weights,
                                struct pd_keys keys, struct pd_stop stop, struct pd_total **totals);

#endif
