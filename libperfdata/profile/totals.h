/* Self and total cost, from the cost of each distinct stack. */
#ifndef PD_PROFILE_TOTALS_H
#define PD_PROFILE_TOTALS_H

#include "profile/profile.h"

struct pd_cost {
    uint64_t samples, period;
};

struct pd_total {
    struct pd_cost self, total;
};

struct pd_weight {
    uint64_t rank; /* scratch space for pd_totals() */
    struct pd_cost cost;
    uint32_t stack;
};

/* The cost of each distinct stack among some samples. All zero is empty. */
struct pd_weights {
    VEC(struct pd_weight) list;
    struct pd_map index;
};

static inline void pd_cost_add(struct pd_cost *sum, struct pd_cost cost)
{
    sum->samples += cost.samples;
    sum->period += cost.period;
}

perfdata_error *pd_weights_add(struct pd_weights *weights, uint32_t stack, struct pd_cost cost);
void pd_weights_free(struct pd_weights *weights);

/* Each stack's place in a depth-first walk of the tree. The caller frees the array. */
perfdata_error *pd_rank_stacks(const struct pd_profile *profile, uint32_t **ranks);

/* Sums `weights` by key into `totals`, which has `key_count` items.
 *
 * `keys` gives each of the profile's locations a key below `key_count`, such as its function or its
 * line; a location with key 0 is passed over. Self cost goes to a stack's innermost key, and total
 * cost to each of its distinct keys once. The time is linear in the tree nodes that `weights`
 * reach. They are reordered, and nothing can be added to them afterwards. */
perfdata_error *pd_totals(const struct pd_profile *profile, const uint32_t *ranks,
                          struct pd_weights *weights, const uint32_t *keys, size_t key_count,
                          struct pd_total *totals);

#endif
