#include "analysis/functions.h"

perfdata_error *pd_sum_by_key(perfdata_selection *selection, pd_weights *weights,
                              const uint32_t *keys, size_t key_count, struct pd_total **totals)
{
    const struct pd_profile *profile = selection->profile;
    if (!selection->ranks)
        TRY(pd_rank_stacks(profile, &selection->ranks));
    AUTO_FREE struct pd_total *sums = calloc(key_count, sizeof *sums);
    TRY_ALLOC(sums);
    TRY(pd_totals((struct pd_summing){.profile = profile,
                                      .ranks = selection->ranks,
                                      .keys = keys,
                                      .key_count = key_count,
                                      .stop = selection->stop},
                  weights, sums));
    *totals = TAKE(sums);
    return NULL;
}

perfdata_error *pd_sum_by_function(perfdata_selection *selection, pd_weights *weights,
                                   struct pd_total **totals)
{
    const struct pd_profile *profile = selection->profile;
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = profile->locations.items[i].function;
    return pd_sum_by_key(selection, weights, keys, profile->functions.count, totals);
}
