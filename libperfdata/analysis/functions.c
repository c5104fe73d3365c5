#include "analysis/functions.h"

perfdata_error *pd_sum_by_key(perfdata_selection *selection, struct pd_weights *weights,
                              const uint32_t *keys, size_t key_count, struct pd_total **totals)
{
    const struct pd_profile *profile = &selection->loaded.profile;
    if (!selection->ranks)
        TRY(pd_rank_stacks(profile, &selection->ranks));
    AUTO_FREE struct pd_total *sums = calloc(key_count, sizeof *sums);
    TRY_ALLOC(sums);
    TRY(pd_totals(profile, selection->ranks, weights, keys, key_count, sums));
    *totals = TAKE(sums);
    return NULL;
}

perfdata_error *pd_sum_by_function(perfdata_selection *selection, struct pd_weights *weights,
                                   struct pd_total **totals)
{
    const struct pd_profile *profile = &selection->loaded.profile;
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = profile->locations.items[i].function;
    return pd_sum_by_key(selection, weights, keys, profile->functions.count, totals);
}

struct stored {
    const perfdata_selection *selection;
    struct pd_total *totals;
};

static perfdata_error *add_stored(void *context, sqlite3_stmt *row)
{
    const struct stored *stored = context;
    const struct pd_loaded *loaded = &stored->selection->loaded;
    uint32_t event, function;
    TRY(pd_load_reference(loaded->ids.events, row, 0, &event));
    TRY(pd_load_reference(loaded->ids.functions, row, 1, &function));
    if (!event || !stored->selection->events.items[event - 1].chosen)
        return NULL;
    pd_cost_add(&stored->totals[function].self,
                (struct pd_cost){sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)});
    pd_cost_add(&stored->totals[function].total,
                (struct pd_cost){sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5)});
    return NULL;
}

perfdata_error *pd_function_totals(perfdata_selection *selection, struct pd_total **totals)
{
    if (pd_selection_is_filtered(selection) || selection->filter.no_inline) {
        TRY(pd_selection_weigh(selection));
        return pd_sum_by_function(selection, &selection->weights, totals);
    }
    AUTO_FREE struct pd_total *sums =
        calloc(selection->loaded.profile.functions.count, sizeof *sums);
    TRY_ALLOC(sums);
    struct pd_id_range events = selection->loaded.ids.events;
    TRY(pd_sql_each(selection->db->sql, add_stored, &(struct stored){selection, sums},
                    "SELECT event_id, function_id, self_samples, self_period, total_samples, "
                    "total_period FROM main._totals WHERE event_id > %lld AND event_id <= %lld",
                    (long long)events.base, (long long)events.base + events.count));
    *totals = TAKE(sums);
    return NULL;
}
