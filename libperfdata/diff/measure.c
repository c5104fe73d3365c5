#include "diff/measure.h"

#include <math.h>

/* Where periods vary, a sum is as uncertain as its few large samples make it. */
static void add_cost(struct pd_series *series, const struct pd_run_cost *run, struct pd_cost cost)
{
    if (!cost.samples)
        return;
    double period = (double)cost.period;
    double sample_period = fmax(period / (double)cost.samples, fmin(run->sample_period, period));
    pd_series_add(series, run->side, period * run->scale, sample_period * run->scale);
}

struct pd_series pd_measure_nodes(const struct pd_comparison *comparison, const bool *marks)
{
    struct pd_series series = {0};
    VEC_FOREACH (run, &comparison->runs) {
        struct pd_cost sum = {0};
        VEC_FOREACH (weight, &run->weights)
            if (marks[weight->stack])
                pd_cost_add(&sum, weight->cost);
        add_cost(&series, run, sum);
    }
    return series;
}

static perfdata_error *measure_run(struct pd_comparison *comparison, struct pd_run_cost *run,
                                   struct pd_stop stop)
{
    size_t count = comparison->tree.functions.count;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_subtree_build(&subtree, &comparison->tree.profile, &run->weights));
    TRY(pd_sum_by_function(&subtree, stop, &totals));
    for (size_t i = 1; i < count; i++) {
        add_cost(&comparison->functions[PD_SELF][i], run, totals[i].self);
        add_cost(&comparison->functions[PD_INCLUSIVE][i], run, totals[i].total);
    }
    add_cost(&comparison->total, run, run->sum);
    double scale = run->scale / (double)comparison->model.runs[run->side];
    VEC_FOREACH (weight, &run->weights)
        comparison->nodes[run->side][weight->stack] += scale * (double)weight->cost.period;
    return NULL;
}

/* A side without samples is taken to have been sampled like the other. */
static void settle_sample_periods(struct pd_comparison *comparison)
{
    for (int side = 0; side < PD_SIDES; side++) {
        const struct pd_moments *moments = &comparison->total.side[side];
        if (moments->sum <= 0)
            moments = &comparison->total.side[!side];
        comparison->model.sample_period[side] =
            moments->sum > 0 ? moments->counting / moments->sum : 1;
    }
}

perfdata_error *pd_diff_measure(struct pd_comparison *comparison, struct pd_stop stop)
{
    const struct pd_joint_tree *tree = &comparison->tree;
    size_t count = tree->functions.count;
    for (int measure = 0; measure < PD_MEASURES; measure++)
        TRY_ALLOC(comparison->functions[measure] = calloc(count, sizeof(struct pd_series)));
    for (int side = 0; side < PD_SIDES; side++)
        TRY_ALLOC(comparison->nodes[side] = calloc(pd_node_count(tree), sizeof(double)));
    VEC_FOREACH (run, &comparison->runs)
        TRY(measure_run(comparison, run, stop));
    settle_sample_periods(comparison);
    return NULL;
}
