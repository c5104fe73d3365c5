#include "diff/tests.h"

#include "diff/moves.h"

#include <math.h>

enum { MOST_RUNS_TO_SUGGEST = 1000 };

static const double least_callee_share = 0.02; /* or inclusive cost is no test of its own */
static const double absence_alpha = 0.001;
static const double least_memory = 512 << 10; /* bytes; the kernel counts pages in batches */

/* How alpha is divided, without and with changed code. An inclusive cost is the last resort for
 * naming a regression. */
static const struct split {
    double total, functions[PD_COST_KINDS];
} usual_split = {.total = 0.4, .functions = {[PD_SELF] = 0.5, [PD_INCLUSIVE] = 0.1}},
  changed_split = {.total = 0.2, .functions = {[PD_SELF] = 0.65, [PD_INCLUSIVE] = 0.15}};
static const double least_share_of_changed = 0.8;

static bool is_worth_testing(const struct pd_comparison *comparison, uint32_t function,
                             enum pd_cost_kind kind)
{
    double self = pd_size(&comparison->model, &comparison->functions[PD_SELF][function]);
    double cost = pd_size(&comparison->model, &comparison->functions[kind][function]);
    if (cost <= 0 || cost < comparison->least_gain ||
        (comparison->judged && !comparison->judged[function]))
        return false;
    /* What lies under a cut or a false caller says how a stack was unwound, not what ran. */
    const char *name = pd_merged_names(&comparison->tree, function)->name;
    return kind == PD_SELF || (cost - self > least_callee_share * cost &&
                               strcmp(name, PD_TRUNCATED) != 0 && strcmp(name, "[unknown]") != 0);
}

static perfdata_error *choose(struct pd_tests *tests, struct pd_comparison *comparison)
{
    AUTO_VEC VEC(const struct pd_series *) all = {0};
    size_t selves = 0;
    tests->total = (struct pd_test){.series = &comparison->total, .kind = PD_INCLUSIVE};
    TRY(VEC_PUSH(&all, &comparison->total));
    for (int kind = 0; kind < PD_COST_KINDS; kind++) {
        for (uint32_t i = 1; i < comparison->tree.functions.count; i++) {
            if (!is_worth_testing(comparison, i, kind))
                continue;
            struct pd_test test = {
                .series = &comparison->functions[kind][i], .function = i, .kind = kind};
            TRY(VEC_PUSH(&tests->list, test));
            TRY(VEC_PUSH(&all, test.series));
            selves += kind == PD_SELF;
        }
    }
    comparison->model.whole = pd_size(&comparison->model, &comparison->total);
    TRY(pd_model_fit(&comparison->model, all.items, all.count));
    pd_model_fit_layout(&comparison->model, all.items + 1, selves);
    return NULL;
}

static bool has_changed(const struct pd_comparison *comparison, const struct pd_test *test)
{
    return comparison->code.of_function[test->function] == PERFDATA_DIFF_CODE_CHANGED;
}

/* Bonferroni's correction, weighted by cost and by whether the code changed: the test is keenest
 * where a change is likeliest and matters most. Neither depends on which side costs more. */
static void divide_alpha(struct pd_tests *tests, const struct pd_comparison *comparison,
                         double alpha)
{
    const struct pd_noise_model *model = &comparison->model;
    double sums[PD_COST_KINDS][2] = {0}; /* of the others, and of the changed */
    VEC_FOREACH (test, &tests->list)
        sums[test->kind][has_changed(comparison, test)] += pd_size(model, test->series);
    const struct split *split = sums[PD_SELF][true] > 0 ? &changed_split : &usual_split;
    tests->total.alpha = alpha * split->total;
    VEC_FOREACH (test, &tests->list) {
        const double *sum = sums[test->kind];
        bool changed = has_changed(comparison, test);
        double for_changed =
            sum[true] > 0 ? fmax(least_share_of_changed, sum[true] / (sum[true] + sum[false])) : 0;
        test->alpha = alpha * split->functions[test->kind] *
                      (changed ? for_changed : 1 - for_changed) * pd_size(model, test->series) /
                      sum[changed];
    }
}

/* The least growth that is reported, given the least that is significant. */
static double reportable(const struct pd_comparison *comparison, const struct pd_series *series,
                         double significant)
{
    double base = pd_mean(&comparison->model, series, PD_BASE);
    return base > 0 ? fmax(fmax(significant, comparison->min_change), comparison->least_gain / base)
                    : INFINITY;
}

static perfdata_error *estimate(struct pd_test *test, perfdata_diff *diff,
                                const struct pd_comparison *comparison)
{
    static const char *const no_path[] = {NULL};
    static const struct perfdata_diff_wait *const no_waits[] = {NULL};
    static const struct perfdata_diff_line *const no_lines[] = {NULL};
    const struct pd_noise_model *model = &comparison->model;
    const struct pd_series *series = test->series;
    const struct pd_function *names = pd_merged_names(&comparison->tree, test->function);
    double base = pd_mean(model, series, PD_BASE), head = pd_mean(model, series, PD_HEAD);
    double alpha = test->alpha, correction = diff->options.alpha / alpha;
    struct pd_bounds interval = pd_bounds(model, series, alpha);
    TRY_ALLOC(test->change = pd_arena_alloc(&diff->arena, sizeof *test->change));
    *test->change = (struct perfdata_diff_change){
        .function = test->function ? names->name : NULL,
        .short_function = test->function ? names->short_name : NULL,
        .object = comparison->tree.functions.items[test->function].object,
        .inclusive = test->kind == PD_INCLUSIVE,
        .code = comparison->code.of_function[test->function],
        .base = base,
        .head = head,
        .change = base > 0 ? head / base - 1 : (head > 0 ? INFINITY : 0),
        .low = interval.low,
        .high = interval.high,
        .p_value = fmin(1, correction * pd_p_value(model, series, head >= base)),
        .detectable = reportable(comparison, series, pd_detectable(model, series, alpha, 0)),
        .path = no_path,
        .waits = no_waits,
        .event = &comparison->event,
        .lines = no_lines,
    };
    if (test->function && pd_is_one_sided(comparison, test->function) &&
        pd_p_value(model, series, head > base) < absence_alpha)
        test->change->presence = head > base ? PERFDATA_DIFF_NEW : PERFDATA_DIFF_VANISHED;
    return NULL;
}

static void suggest_runs(struct pd_comparison *comparison, const struct pd_test *total)
{
    const struct pd_noise_model *model = &comparison->model;
    double floor = reportable(comparison, total->series, 0), detectable = total->change->detectable;
    size_t runs = MIN(model->runs[PD_BASE], model->runs[PD_HEAD]);
    for (; detectable > floor && ++runs <= MOST_RUNS_TO_SUGGEST; runs += runs / 50) {
        double better = fmax(pd_detectable(model, total->series, total->alpha, runs), floor);
        if (better <= fmax(detectable / 2, floor)) {
            comparison->event.better_runs = runs;
            comparison->event.better_detectable = better;
            return;
        }
    }
}

perfdata_error *pd_tests_make(struct pd_tests *tests, perfdata_diff *diff,
                              struct pd_comparison *comparison, double alpha)
{
    double base = pd_mean(&comparison->model, &comparison->total, PD_BASE);
    comparison->min_change = diff->options.min_changes[comparison->event.measure];
    comparison->least_gain = diff->options.min_impact *
                             (base > 0 ? base : pd_size(&comparison->model, &comparison->total));
    if (!strcmp(comparison->event.unit ?: "", "bytes") && comparison->least_gain > 0)
        comparison->least_gain = fmax(comparison->least_gain, least_memory);
    TRY(choose(tests, comparison));
    /* Functions that only explain a total raise no alarm, so the total has all of alpha. */
    divide_alpha(tests, comparison,
                 pd_is_judged_by_total(comparison) ? diff->options.alpha : alpha);
    bool is_adjusted = pd_size(&comparison->model, &comparison->adjusted) > 0;
    if (pd_is_judged_by_total(comparison))
        tests->total.alpha = is_adjusted ? alpha / 2 : alpha;
    tests->adjusted = (struct pd_test){
        .series = &comparison->adjusted, .kind = PD_INCLUSIVE, .alpha = tests->total.alpha};
    if (is_adjusted)
        TRY(estimate(&tests->adjusted, diff, comparison));
    comparison->event.adjusted = tests->adjusted.change;
    TRY(estimate(&tests->total, diff, comparison));
    VEC_FOREACH (test, &tests->list)
        TRY(estimate(test, diff, comparison));
    suggest_runs(comparison, &tests->total);
    return NULL;
}

static int in_order(const void *a, const void *b)
{
    const struct pd_test *x = a, *y = b;
    if (x->order != y->order)
        return x->order < y->order ? -1 : 1;
    if (x->function != y->function)
        return x->function < y->function ? -1 : 1;
    return (int)x->kind - (int)y->kind;
}

void pd_tests_sort(struct pd_tests *tests)
{
    if (tests->list.count)
        qsort(tests->list.items, tests->list.count, sizeof *tests->list.items, in_order);
}

/* The early looks that count. Together they spend half of alpha. */
static const size_t stops[] = {3, 5, 8, 12, 20, 30, 50, 80, 120, 200};
static const double share_of_stop = 0.05;

/* A function is tested with many others, so ruling out its bare thresholds would take too long. */
static const double tolerance = 2;

double pd_look_share(enum perfdata_diff_look look, size_t runs)
{
    double share = look == PERFDATA_DIFF_EARLY_LOOK ? share_of_stop : 1;
    for (size_t i = 0; look == PERFDATA_DIFF_LAST_LOOK && i < COUNT_OF(stops); i++)
        share -= stops[i] < runs ? share_of_stop : 0;
    return share;
}

bool pd_may_stop(enum perfdata_diff_look look, size_t runs)
{
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (stops[i] == runs)
            return true;
    return look != PERFDATA_DIFF_EARLY_LOOK;
}

/* How many times the growth that matters a cost may still have gained. Where the estimate has its
 * explanation or is open to layout, more runs would not change that, so only the error counts. */
static double doubt_of(const struct pd_comparison *comparison, const struct pd_test *test,
                       double alpha)
{
    const struct perfdata_diff_change *change = test->change;
    if (change->verdict != PERFDATA_DIFF_NONE || change->part_of || change->reason)
        return 0;
    double limit = fmax(comparison->min_change * change->base, comparison->least_gain);
    double high = pd_bounds(&comparison->model, test->series, alpha).high;
    double gain = change->base > 0 ? high * change->base : change->head;
    if (test->series->exposed > change->base / 2)
        gain -= fmax(change->head - change->base, 0);
    return gain > 0 ? gain / (limit * (test->function ? tolerance : 1)) : 0;
}

/* If processor time is judged too, the adjusted time can clear elapsed time, unless that points the
 * other way. */
static bool is_cleared(const struct pd_comparison *comparison, const struct pd_tests *tests,
                       double alpha)
{
    const double leaning = 0.1;
    return tests->adjusted.change && doubt_of(comparison, &tests->adjusted, alpha) <= 1 &&
           (tests->total.change->change < comparison->min_change ||
            pd_p_value(&comparison->model, &comparison->total, PD_HEAD) > leaning);
}

/* To miss a regression, its own test must err. So these need no correction for their number. The
 * inclusive costs are sums of the others. */
const struct perfdata_diff_change *pd_find_doubt(const struct pd_comparison *comparison,
                                                 const struct pd_tests *tests, double alpha,
                                                 bool has_cpu)
{
    const struct perfdata_diff_change *found = NULL;
    double most = 1;
    if (doubt_of(comparison, &tests->total, alpha) > 1)
        return has_cpu && is_cleared(comparison, tests, alpha) ? NULL : tests->total.change;
    if (pd_is_judged_by_total(comparison))
        return NULL;
    VEC_FOREACH (test, &tests->list) {
        double doubt = test->kind == PD_SELF ? doubt_of(comparison, test, alpha) : 0;
        if (doubt > most) {
            most = doubt;
            found = test->change;
        }
    }
    return found;
}
