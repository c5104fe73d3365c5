/* Self and total cost, from the cost of each distinct stack. */
#ifndef PD_ANALYSIS_TOTALS_H
#define PD_ANALYSIS_TOTALS_H

#include "base/stop.h"
#include "model/profile.h"
#include "model/weights.h"

struct pd_summing {
    const struct pd_profile *profile;
    const uint32_t *ranks;
    /* Gives each of the profile's locations a key below `key_count`, such as its function or its
     * line. A location with key 0 is passed over. */
    const uint32_t *keys;
    size_t key_count;
    struct pd_stop stop;
};

/* Sums `weights` by key into `totals`, which has `key_count` items.
 *
 * Self cost goes to a stack's innermost key, and total cost to each of its distinct keys once. The
 * time is linear in the tree nodes that `weights` reach. They are sorted, so nothing can be added
 * to them afterwards. */
perfdata_error *pd_totals(struct pd_summing summing, pd_weights *weights, struct pd_total *totals);

#endif
