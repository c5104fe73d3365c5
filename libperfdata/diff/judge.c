/* Self costs go first. Inclusive costs follow from the smallest up, each without the stacks that an
 * earlier verdict explains, so that a regression is not reported again for each of its callers.
 * Improvements are found in the same way, with the sides exchanged. */
#include "diff/judge.h"

#include "diff/explain.h"
#include "diff/moves.h"

#include <math.h>

enum { MOST_RUNS_TO_SUGGEST = 1000 };

static const double least_callee_share = 0.02; /* or inclusive cost is no test of its own */
static const double absence_alpha = 0.001;

/* How alpha is divided. An inclusive cost is the last resort for naming a regression. */
static const double total_alpha = 0.4,
                    function_alpha[PD_MEASURES] = {[PD_SELF] = 0.5, [PD_INCLUSIVE] = 0.1};

struct test {
    struct perfdata_diff_change *change;
    const struct pd_series *series;
    uint32_t function;
    enum pd_measure measure;
    double alpha;
    double order; /* in which to judge */
};

struct judge {
    struct pd_comparison *comparison;
    struct pd_arena *arena;
    double whole_alpha; /* of all events */
    VEC(struct test) tests;
    struct pd_moves moves;
    bool *decided;                     /* for each function */
    bool *tested, *explained, *listed; /* for each node; `listed` is cost reported as moved */
};

static void free_judge(struct judge *judge)
{
    VEC_FREE(&judge->tests);
    pd_moves_free(&judge->moves);
    free(judge->decided);
    free(judge->tested);
    free(judge->explained);
    free(judge->listed);
}

static bool is_worth_testing(const struct pd_comparison *comparison, uint32_t function,
                             enum pd_measure measure)
{
    double self = pd_size(&comparison->model, &comparison->functions[PD_SELF][function]);
    double cost = pd_size(&comparison->model, &comparison->functions[measure][function]);
    if (cost <= 0 || cost < comparison->least_gain ||
        (comparison->judged && !comparison->judged[function]))
        return false;
    return measure == PD_SELF ||
           (cost - self > least_callee_share * cost &&
            strcmp(pd_joint_names(&comparison->tree, function)->name, "[truncated]") != 0);
}

static perfdata_error *choose_tests(struct judge *judge)
{
    struct pd_comparison *comparison = judge->comparison;
    AUTO_VEC VEC(const struct pd_series *) all = {0};
    TRY(VEC_PUSH(&all, &comparison->total));
    for (int measure = 0; measure < PD_MEASURES; measure++) {
        for (uint32_t i = 1; i < comparison->tree.functions.count; i++) {
            if (!is_worth_testing(comparison, i, measure))
                continue;
            const struct pd_series *series = &comparison->functions[measure][i];
            TRY(VEC_PUSH(&judge->tests, (struct test){NULL, series, i, measure}));
            TRY(VEC_PUSH(&all, series));
        }
    }
    comparison->model.whole = pd_size(&comparison->model, &comparison->total);
    return pd_model_fit(&comparison->model, all.items, all.count);
}

/* Bonferroni's correction, weighted by cost: the test is keenest where a change matters most. */
static void divide_alpha(struct judge *judge, double alpha)
{
    const struct pd_model *model = &judge->comparison->model;
    double sums[PD_MEASURES] = {0};
    VEC_FOREACH (test, &judge->tests)
        sums[test->measure] += pd_size(model, test->series);
    VEC_FOREACH (test, &judge->tests)
        test->alpha = alpha * function_alpha[test->measure] * pd_size(model, test->series) /
                      sums[test->measure];
}

/* The least growth that is reported, given the least that is significant. */
static double reportable(const struct pd_comparison *comparison, const struct pd_series *series,
                         double significant)
{
    double base = pd_mean(&comparison->model, series, PD_BASE);
    return base > 0 ? fmax(fmax(significant, comparison->min_change), comparison->least_gain / base)
                    : INFINITY;
}

static perfdata_error *estimate(struct judge *judge, struct test *test)
{
    static const char *const no_path[] = {NULL};
    static const struct perfdata_diff_line *const no_lines[] = {NULL};
    const struct pd_comparison *comparison = judge->comparison;
    const struct pd_model *model = &comparison->model;
    const struct pd_series *series = test->series;
    double base = pd_mean(model, series, PD_BASE), head = pd_mean(model, series, PD_HEAD);
    double alpha = test->alpha, correction = judge->whole_alpha / alpha;
    struct pd_interval interval = pd_interval(model, series, alpha);
    TRY_ALLOC(test->change = pd_arena_alloc(judge->arena, sizeof *test->change));
    *test->change = (struct perfdata_diff_change){
        .short_function =
            test->function ? pd_joint_names(&comparison->tree, test->function)->short_name : NULL,
        .function = test->function ? pd_joint_names(&comparison->tree, test->function)->name : NULL,
        .object = comparison->tree.functions.items[test->function].object,
        .inclusive = test->measure == PD_INCLUSIVE,
        .base = base,
        .head = head,
        .change = base > 0 ? head / base - 1 : (head > 0 ? INFINITY : 0),
        .low = interval.low,
        .high = interval.high,
        .p_value = fmin(1, correction * pd_p_value(model, series, head >= base)),
        .detectable = reportable(comparison, series, pd_detectable(model, series, alpha, 0)),
        .path = no_path,
        .lines = no_lines,
    };
    if (test->function && pd_is_one_sided(comparison, test->function) &&
        pd_p_value(model, series, head > base) < absence_alpha)
        test->change->presence = head > base ? PERFDATA_DIFF_NEW : PERFDATA_DIFF_VANISHED;
    return NULL;
}

static bool has_grown(const struct pd_comparison *comparison, const struct pd_series *series,
                      enum pd_side to, double alpha)
{
    return pd_has_grown(comparison, series, to, pd_mean(&comparison->model, series, !to), alpha);
}

static void mark_tested_nodes(struct judge *judge, const struct test *test)
{
    const struct pd_joint_tree *tree = &judge->comparison->tree;
    bool *tested = judge->tested, inclusive = test->measure == PD_INCLUSIVE;
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        tested[node] = pd_node_function(tree, node) == test->function ||
                       (inclusive && tested[pd_node_parent(tree, node)]);
    for (uint32_t node = 1; inclusive && node < pd_node_count(tree); node++)
        tested[node] = tested[node] && !judge->explained[node];
}

static void add_marks(const struct judge *judge, bool *marks, const bool *more)
{
    for (uint32_t node = 0; node < pd_node_count(&judge->comparison->tree); node++)
        marks[node] |= more[node];
}

/* Where cost went is worth saying once, and where it came from is said with it. */
static void list_as_moved(struct judge *judge, const struct test *test,
                          const struct pd_growth *growth, uint32_t loser)
{
    const struct pd_comparison *comparison = judge->comparison;
    double unlisted = 0;
    for (uint32_t node = 1; node < pd_node_count(&comparison->tree); node++)
        if (growth->nodes[node] && !judge->listed[node])
            unlisted += pd_node_gain(comparison, node, growth->to);
    add_marks(judge, judge->listed, growth->nodes);
    if (growth->to == PD_HEAD && unlisted >= growth->gain / 2) {
        test->change->verdict = PERFDATA_DIFF_MOVED;
        test->change->moved_from = loser ? pd_joint_names(&comparison->tree, loser)->name : NULL;
    }
}

static perfdata_error *decide(struct judge *judge, const struct test *test, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    if (judge->decided[test->function] || !has_grown(comparison, test->series, to, test->alpha))
        return NULL;
    judge->decided[test->function] = true;
    mark_tested_nodes(judge, test);
    struct pd_series left = pd_measure_nodes(comparison, judge->tested);
    if (!has_grown(comparison, &left, to, test->alpha))
        return NULL;
    struct pd_growth growth = {.function = test->function,
                               .measure = test->measure,
                               .to = to,
                               .nodes = judge->tested,
                               .gain = pd_gain(comparison, &left, to),
                               .alpha = test->alpha};
    uint32_t loser = 0;
    enum pd_outcome outcome = pd_trace_gain(&judge->moves, &growth, &loser);
    if (outcome == PD_GAIN_TRADED)
        add_marks(judge, judge->explained, judge->moves.group);
    if (outcome == PD_GAIN_TRADED || outcome == PD_GAIN_MOVED)
        list_as_moved(judge, test, &growth, loser);
    if (outcome != PD_GAIN_ADDED)
        return NULL;
    add_marks(judge, judge->explained, judge->tested);
    test->change->verdict = to == PD_HEAD ? PERFDATA_DIFF_REGRESSION : PERFDATA_DIFF_IMPROVEMENT;
    return to == PD_HEAD ? pd_diff_explain(comparison, test->function, judge->tested, judge->arena,
                                           test->change)
                         : NULL;
}

static int in_order(const void *a, const void *b)
{
    const struct test *x = a, *y = b;
    if (x->order != y->order)
        return x->order < y->order ? -1 : 1;
    if (x->function != y->function)
        return x->function < y->function ? -1 : 1;
    return (int)x->measure - (int)y->measure;
}

static void sort_tests(struct judge *judge)
{
    if (judge->tests.count)
        qsort(judge->tests.items, judge->tests.count, sizeof *judge->tests.items, in_order);
}

/* A caller often costs exactly what its one callee does. Depth then puts the callee first. */
static perfdata_error *order_callees_first(struct judge *judge, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    const struct pd_joint_tree *tree = &comparison->tree;
    AUTO_FREE uint32_t *first_node = calloc(tree->functions.count, sizeof *first_node);
    TRY_ALLOC(first_node);
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--)
        first_node[pd_node_function(tree, node)] = node;
    VEC_FOREACH (test, &judge->tests) {
        double depth = (double)first_node[test->function] / (double)pd_node_count(tree);
        double cost = pd_mean(&comparison->model, test->series, to);
        test->order = test->measure == PD_SELF ? -cost : cost * (1 - 1e-6 * depth);
    }
    sort_tests(judge);
    return NULL;
}

static perfdata_error *judge_direction(struct judge *judge, enum pd_side to)
{
    const struct pd_joint_tree *tree = &judge->comparison->tree;
    memset(judge->decided, 0, tree->functions.count * sizeof *judge->decided);
    memset(judge->explained, 0, pd_node_count(tree) * sizeof *judge->explained);
    TRY(order_callees_first(judge, to));
    VEC_FOREACH (test, &judge->tests)
        TRY(decide(judge, test, to));
    return NULL;
}

static perfdata_error *judge_functions(struct judge *judge)
{
    const struct pd_comparison *comparison = judge->comparison;
    size_t nodes = pd_node_count(&comparison->tree);
    TRY_ALLOC(judge->decided = calloc(comparison->tree.functions.count, sizeof(bool)));
    TRY_ALLOC(judge->tested = calloc(nodes, sizeof(bool)));
    TRY_ALLOC(judge->explained = calloc(nodes, sizeof(bool)));
    TRY_ALLOC(judge->listed = calloc(nodes, sizeof(bool)));
    TRY(pd_moves_init(&judge->moves));
    VEC_FOREACH (test, &judge->tests)
        TRY(estimate(judge, test));
    TRY(judge_direction(judge, PD_HEAD));
    return judge_direction(judge, PD_BASE);
}

static void suggest_runs(struct pd_comparison *comparison, double detectable, double alpha)
{
    const struct pd_model *model = &comparison->model;
    double floor = reportable(comparison, &comparison->total, 0);
    size_t runs = MIN(model->runs[PD_BASE], model->runs[PD_HEAD]);
    while (detectable > floor && ++runs <= MOST_RUNS_TO_SUGGEST) {
        double better = fmax(pd_detectable(model, &comparison->total, alpha, runs), floor);
        if (better <= fmax(detectable / 2, floor)) {
            comparison->event.better_runs = runs;
            comparison->event.better_detectable = better;
            return;
        }
    }
}

static perfdata_error *judge_total(struct judge *judge, struct test *test, double alpha)
{
    *test =
        (struct test){.series = &judge->comparison->total, .measure = PD_INCLUSIVE, .alpha = alpha};
    TRY(estimate(judge, test));
    if (has_grown(judge->comparison, test->series, PD_HEAD, alpha))
        test->change->verdict = PERFDATA_DIFF_REGRESSION;
    if (has_grown(judge->comparison, test->series, PD_BASE, alpha))
        test->change->verdict = PERFDATA_DIFF_IMPROVEMENT;
    suggest_runs(judge->comparison, test->change->detectable, alpha);
    return NULL;
}

static perfdata_error *publish(perfdata_diff *diff, struct judge *judge, const struct test *total)
{
    VEC_FOREACH (test, &judge->tests)
        test->order = -fabs(test->change->head - test->change->base);
    sort_tests(judge);
    const struct perfdata_diff_change **changes =
        pd_arena_alloc(judge->arena, (judge->tests.count + 2) * sizeof(void *));
    TRY_ALLOC(changes);
    for (size_t i = 0; i <= judge->tests.count; i++) {
        changes[i] = i ? judge->tests.items[i - 1].change : total->change;
        diff->result.failed |= changes[i]->verdict == PERFDATA_DIFF_REGRESSION;
    }
    judge->comparison->event.changes = changes;
    return NULL;
}

perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison, double alpha)
{
    AUTO(free_judge)
    struct judge judge = {comparison, &diff->arena, diff->options.alpha, .moves = {comparison}};
    double base = pd_mean(&comparison->model, &comparison->total, PD_BASE);
    comparison->min_change = diff->options.min_change;
    comparison->least_gain = diff->options.min_impact *
                             (base > 0 ? base : pd_size(&comparison->model, &comparison->total));
    TRY(choose_tests(&judge));
    divide_alpha(&judge, alpha);
    struct test total;
    TRY(judge_total(&judge, &total, alpha * total_alpha));
    TRY(judge_functions(&judge));
    return publish(diff, &judge, &total);
}
