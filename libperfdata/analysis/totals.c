/* A key's total is the cost under each of its outermost nodes, so recursion counts once and no
 * stack is walked to its root. */
#include "analysis/totals.h"

static uint32_t innermost_key(const struct pd_subtree *subtree, const uint32_t *keys, uint32_t node)
{
    for (; node; node = subtree->nodes[node].parent) {
        const struct pd_subtree_node *at = &subtree->nodes[node];
        for (uint32_t level = 0; level < at->levels; level++)
            if (keys[at->first_location + level])
                return keys[at->first_location + level];
    }
    return 0;
}

perfdata_error *pd_sum_by_key(const struct pd_subtree *subtree, struct pd_keys keys,
                              struct pd_stop stop, struct pd_total **result)
{
    AUTO_FREE struct pd_total *totals = calloc(keys.count, sizeof *totals);
    AUTO_FREE uint32_t *counted_until = calloc(keys.count, sizeof *counted_until);
    TRY_ALLOC(totals && counted_until);
    counted_until[0] = UINT32_MAX;
    size_t steps = 0;
    for (uint32_t node = 0; node < subtree->count; node++) {
        TRY(pd_stop_check_at(stop, steps++));
        const struct pd_subtree_node *at = &subtree->nodes[node];
        /* A first child has the cost of a parent that has none of its own and no other child. */
        bool is_heir = node && at[-1].end == at->end && at[-1].sum_before == at->sum_before;
        if (!is_heir && !pd_cost_under(subtree, node).samples) {
            node = at->end - 1;
            continue;
        }
        for (uint32_t level = 0; level < at->levels; level++) {
            uint32_t key = keys.of_location[at->first_location + level];
            if (counted_until[key] <= node) {
                counted_until[key] = at->end;
                pd_cost_add(&totals[key].total, pd_cost_under(subtree, node));
            }
        }
        if (pd_has_weight(subtree, node))
            pd_cost_add(&totals[innermost_key(subtree, keys.of_location, node)].self,
                        pd_own_cost(subtree, node));
    }
    *result = TAKE(totals);
    return NULL;
}

perfdata_error *pd_sum_by_function(const struct pd_subtree *subtree, struct pd_stop stop,
                                   struct pd_total **totals)
{
    const struct pd_profile *profile = subtree->profile;
    AUTO_FREE uint32_t *functions = calloc(profile->locations.count, sizeof *functions);
    TRY_ALLOC(functions);
    for (size_t i = 0; i < profile->locations.count; i++)
        functions[i] = profile->locations.items[i].function;
    struct pd_keys keys = {.of_location = functions, .count = profile->functions.count};
    return pd_sum_by_key(subtree, keys, stop, totals);
}

/* Frames can share locations, so each is given a location of its own number. */
perfdata_error *pd_sum_by_frame(const struct pd_profile *profile, const pd_weights *weights,
                                struct pd_keys keys, struct pd_stop stop, struct pd_total **totals)
{
    struct pd_profile flat = *profile;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_frame *frames = flat.frames.items =
        calloc(flat.frames.count, sizeof *frames);
    TRY_ALLOC(frames);
    for (uint32_t i = 1; i < flat.frames.count; i++)
        frames[i] = (struct pd_frame){.first_location = i, .levels = 1};
    TRY(pd_subtree_build(&subtree, &flat, weights));
    return pd_sum_by_key(&subtree, keys, stop, totals);
}
