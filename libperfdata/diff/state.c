#include "diff/state.h"

#include <math.h>
#include <stdarg.h>

perfdata_error *pd_diff_note(perfdata_diff *diff, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *note = pd_valid_text(&diff->arena, text, strlen(text));
    TRY_ALLOC(note);
    VEC_FOREACH (earlier, &diff->notes)
        if (!strcmp(*earlier, note))
            return NULL;
    return VEC_PUSH(&diff->notes, note);
}

const struct pd_comparison *pd_leading_comparison(const perfdata_diff *diff)
{
    VEC_FOREACH (comparison, &diff->comparisons)
        VEC_FOREACH (regression, &comparison->regressions)
            if (!regression->change->part_of)
                return comparison;
    return diff->comparisons.items;
}

perfdata_error *pd_run_error(const struct pd_run *run, perfdata_error *error)
{
    if (!error || perfdata_error_kind(error) == PERFDATA_ERROR_MEMORY)
        return error;
    perfdata_error *placed =
        pd_error(perfdata_error_kind(error), "%s run %s: %s", pd_side_name(run->side), run->path,
                 perfdata_error_message(error));
    perfdata_error_free(error);
    return placed;
}

void pd_comparison_free(struct pd_comparison *comparison)
{
    pd_merged_tree_free(&comparison->tree);
    pd_lines_free(&comparison->lines);
    VEC_FOREACH (run, &comparison->runs) {
        VEC_FREE(&run->stack_costs);
        free(run->functions);
    }
    VEC_FREE(&comparison->runs);
    VEC_FREE(&comparison->cost_index);
    free(comparison->functions[PD_SELF]);
    free(comparison->functions[PD_INCLUSIVE]);
    free(comparison->nodes[PD_BASE]);
    free(comparison->nodes[PD_HEAD]);
    free(comparison->judged);
    free(comparison->verdicts);
    VEC_FREE(&comparison->followed);
    VEC_FREE(&comparison->regressions);
    pd_code_changes_free(&comparison->code);
}

/* From the runs' stack costs to series that can be tested. */

/* Where periods vary, a sum is as uncertain as its few large samples make it. */
static void add_cost(struct pd_series *series, const struct pd_run_cost *run, struct pd_cost cost)
{
    double period = (double)cost.period;
    double sample_period =
        fmax(period / (double)MAX(cost.samples, 1), fmin(run->sample_period, period));
    pd_series_add(series, run->side, period * run->scale, sample_period * run->scale);
}

/* Beside long waits, a function that only runs is still as certain as its own samples make it. So
 * its sample period comes from `squares`: the sum of its stacks' periods times their mean periods.
 */
static void add_own_cost(struct pd_series *series, const struct pd_run_cost *run,
                         struct pd_cost cost, double squares)
{
    double period = (double)cost.period;
    double sample_period = fmax(period / (double)MAX(cost.samples, 1), squares / fmax(period, 1));
    pd_series_add(series, run->side, period * run->scale, sample_period * run->scale);
}

static bool has_own_periods(const struct pd_comparison *comparison)
{
    return comparison->model.exhaustive && !pd_is_judged_by_total(comparison);
}

static double square_of(struct pd_cost cost)
{
    return pow((double)cost.period, 2) / (double)MAX(cost.samples, 1);
}

static double exposed_cost(const struct pd_comparison *comparison, uint32_t node)
{
    return comparison->code.exposure[node] *
           (comparison->nodes[PD_BASE][node] + comparison->nodes[PD_HEAD][node]) / 2;
}

struct pd_series pd_measure_nodes(const struct pd_comparison *comparison, const bool *marks)
{
    struct pd_series series = {0};
    for (size_t turn = 0; turn < comparison->runs.count; turn++) {
        const struct pd_run_cost *run = pd_run_in_turn(comparison, turn);
        struct pd_cost sum = {0};
        double squares = 0;
        VEC_FOREACH (summed, &run->stack_costs) {
            if (!marks[summed->stack])
                continue;
            pd_cost_add(&sum, summed->cost);
            squares += square_of(summed->cost);
        }
        if (has_own_periods(comparison))
            add_own_cost(&series, run, sum, squares);
        else
            add_cost(&series, run, sum);
    }
    for (uint32_t node = 1; node < pd_node_count(&comparison->tree); node++)
        series.exposed += marks[node] ? exposed_cost(comparison, node) : 0;
    return series;
}

perfdata_error *pd_measure_subtrees(const struct pd_comparison *comparison, const uint32_t *nodes,
                                    size_t count, struct pd_series *series)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO_FREE struct pd_cost *sums = calloc(pd_node_count(tree), sizeof *sums);
    TRY_ALLOC(sums);
    for (size_t turn = 0; turn < comparison->runs.count; turn++) {
        const struct pd_run_cost *run = pd_run_in_turn(comparison, turn);
        memset(sums, 0, pd_node_count(tree) * sizeof *sums);
        VEC_FOREACH (summed, &run->stack_costs)
            sums[summed->stack] = summed->cost;
        for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--)
            pd_cost_add(&sums[pd_node_parent(tree, node)], sums[node]);
        for (size_t i = 0; i < count; i++)
            add_cost(&series[i], run, sums[nodes[i]]);
    }
    return NULL;
}

/* For each function, in units of `*unit`. */
static perfdata_error *sum_squares(const struct pd_comparison *comparison,
                                   const struct pd_run_cost *run, struct pd_stop stop, double *unit,
                                   struct pd_total **squares)
{
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_VEC pd_stack_costs costs = {0};
    TRY(VEC_APPEND(&costs, run->stack_costs.items, run->stack_costs.count));
    *unit = fmax(run->sample_period * (double)run->sum.period, 1) / 0x1p60;
    VEC_FOREACH (summed, &costs)
        summed->cost.period = (uint64_t)(square_of(summed->cost) / *unit);
    TRY(pd_subtree_build(&subtree, &comparison->tree.profile, &costs));
    return pd_sum_by_function(&subtree, stop, squares);
}

static perfdata_error *measure_run(struct pd_comparison *comparison, struct pd_run_cost *run,
                                   struct pd_stop stop)
{
    size_t count = comparison->tree.functions.count;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_subtree_build(&subtree, &comparison->tree.profile, &run->stack_costs));
    TRY(pd_sum_by_function(&subtree, stop, &totals));
    AUTO_FREE struct pd_total *squares = NULL;
    double unit = 0;
    if (has_own_periods(comparison))
        TRY(sum_squares(comparison, run, stop, &unit, &squares));
    for (size_t i = 1; squares && i < count; i++) {
        add_own_cost(&comparison->functions[PD_SELF][i], run, totals[i].self,
                     unit * (double)squares[i].self.period);
        add_own_cost(&comparison->functions[PD_INCLUSIVE][i], run, totals[i].total,
                     unit * (double)squares[i].total.period);
    }
    for (size_t i = 1; !squares && i < count; i++) {
        add_cost(&comparison->functions[PD_SELF][i], run, totals[i].self);
        add_cost(&comparison->functions[PD_INCLUSIVE][i], run, totals[i].total);
    }
    if (run->exact_total > 0)
        pd_series_add(&comparison->total, run->side, run->exact_total,
                      fmax(PD_EXACT_PERIOD, run->sample_period * run->left_out / run->exact_total));
    else
        add_cost(&comparison->total, run, run->sum);
    double scale = run->scale / (double)comparison->model.runs[run->side];
    VEC_FOREACH (summed, &run->stack_costs)
        comparison->nodes[run->side][summed->stack] += scale * (double)summed->cost.period;
    return NULL;
}

/* A side without samples is taken to have been sampled like the other. */
static void settle_sample_periods(struct pd_comparison *comparison)
{
    struct pd_series sampled = {0};
    VEC_FOREACH (run, &comparison->runs)
        add_cost(&sampled, run, run->sum);
    for (int side = 0; side < PD_SIDES; side++) {
        const struct pd_moments *moments = &sampled.side[sampled.side[side].sum > 0 ? side : !side];
        comparison->model.sample_period[side] =
            moments->sum > 0 ? moments->counting / moments->sum : 1;
    }
}

/* Stack costs are whole numbers, so they are parts of 2^48. */
static perfdata_error *measure_exposure(struct pd_comparison *comparison, struct pd_stop stop)
{
    AUTO_VEC pd_stack_costs stack_costs = {0};
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_total *totals = NULL;
    for (uint32_t node = 1; node < pd_node_count(&comparison->tree); node++)
        comparison->total.exposed += exposed_cost(comparison, node);
    double unit = comparison->total.exposed / 0x1p48;
    if (unit <= 0)
        return NULL;
    for (uint32_t node = 1; node < pd_node_count(&comparison->tree); node++)
        TRY(VEC_PUSH(&stack_costs,
                     (struct pd_stack_cost){
                         .stack = node,
                         .cost = {.samples = 1,
                                  .period = (uint64_t)(exposed_cost(comparison, node) / unit)}}));
    TRY(pd_subtree_build(&subtree, &comparison->tree.profile, &stack_costs));
    TRY(pd_sum_by_function(&subtree, stop, &totals));
    for (size_t i = 1; i < comparison->tree.functions.count; i++) {
        comparison->functions[PD_SELF][i].exposed = (double)totals[i].self.period * unit;
        comparison->functions[PD_INCLUSIVE][i].exposed = (double)totals[i].total.period * unit;
    }
    return NULL;
}

perfdata_error *pd_diff_measure(struct pd_comparison *comparison, struct pd_stop stop)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    size_t count = tree->functions.count;
    for (int kind = 0; kind < PD_COST_KINDS; kind++)
        TRY_ALLOC(comparison->functions[kind] = calloc(count, sizeof(struct pd_series)));
    for (int side = 0; side < PD_SIDES; side++)
        TRY_ALLOC(comparison->nodes[side] = calloc(pd_node_count(tree), sizeof(double)));
    for (size_t turn = 0; turn < comparison->runs.count; turn++)
        TRY(measure_run(comparison, pd_run_in_turn(comparison, turn), stop));
    settle_sample_periods(comparison);
    TRY(pd_code_changes_settle(&comparison->code, tree, comparison->nodes));
    return measure_exposure(comparison, stop);
}
