#include "diff/judge.h"

#include "base/sort.h"
#include "diff/causes.h"
#include "diff/elapsed.h"
#include "diff/fold.h"
#include "diff/moves.h"
#include "diff/tests.h"

#include <math.h>

static const double least_line_share = 0.1; /* of the function's gain */

/* A gain, and the caller that the search for its path has reached. */
struct outer_call {
    uint32_t node;
    double gain;
};

typedef VEC(struct outer_call) outer_calls;

/* Gathers the gain of the marked nodes at the outermost calls of the function. */
static perfdata_error *find_outer_calls(const struct pd_comparison *comparison, uint32_t function,
                                        const bool *marks, outer_calls *found)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO_FREE uint32_t *call_of = calloc(pd_node_count(tree), sizeof *call_of);
    TRY_ALLOC(call_of);
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        call_of[node] = call_of[pd_node_parent(tree, node)];
        if (!call_of[node] && pd_node_function(tree, node) == function) {
            TRY(VEC_PUSH(found, (struct outer_call){node}));
            call_of[node] = found->count;
        }
        if (marks[node] && call_of[node] && found->count)
            found->items[call_of[node] - 1].gain += pd_node_gain(comparison, node, PD_HEAD);
    }
    return NULL;
}

/* Steps to the caller that gained most, and keeps its calls. Returns it, or 0 at the root. */
static uint32_t follow_caller(const struct pd_merged_tree *tree, outer_calls *live, double *sums)
{
    VEC_FOREACH (call, live) {
        call->node = pd_node_parent(tree, call->node);
        sums[pd_node_function(tree, call->node)] += call->gain;
    }
    uint32_t best = 0;
    VEC_FOREACH (call, live)
        if (sums[pd_node_function(tree, call->node)] > sums[best])
            best = pd_node_function(tree, call->node);
    size_t kept = 0;
    VEC_FOREACH (call, live) {
        sums[pd_node_function(tree, call->node)] = 0;
        if (pd_node_function(tree, call->node) == best)
            live->items[kept++] = *call;
    }
    live->count = kept;
    return best;
}

/* One caller at a time, since in a deep program no whole stack has enough samples to stand out. */
static perfdata_error *find_path(const struct pd_comparison *comparison, uint32_t function,
                                 const bool *marks, struct pd_arena *arena,
                                 const char *const **result)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO_VEC outer_calls live = {0};
    AUTO_VEC VEC(uint32_t) callers = {0};
    AUTO_FREE double *sums = calloc(tree->functions.count, sizeof *sums);
    TRY_ALLOC(sums);
    TRY(find_outer_calls(comparison, function, marks, &live));
    for (; function; function = follow_caller(tree, &live, sums))
        TRY(VEC_PUSH(&callers, function));
    const char **path = pd_arena_alloc(arena, (callers.count + 1) * sizeof *path);
    TRY_ALLOC(path);
    for (size_t i = 0; i < callers.count; i++)
        path[i] = pd_merged_names(tree, callers.items[callers.count - 1 - i])->name;
    *result = path;
    return NULL;
}

/* Sets the path and lines of a regression of `function`, whose cost is in the marked nodes. */
static perfdata_error *diff_explain(const struct pd_comparison *comparison, uint32_t function,
                                    const bool *marks, struct pd_arena *arena,
                                    struct perfdata_diff_change *change)
{
    TRY(find_path(comparison, function, marks, arena, &change->path));
    return pd_lines_that_gained(
        &comparison->lines, function, change->inclusive ? PD_INCLUSIVE : PD_SELF,
        least_line_share * (change->head - change->base), arena, &change->lines);
}

/* Self costs go first. Inclusive costs follow from the smallest up, each without the stacks that an
 * earlier verdict explains, so that a regression is not reported again for each of its callers.
 * Improvements are found in the same way, with the sides exchanged. */

struct judge {
    struct pd_comparison *comparison;
    struct pd_arena *arena;
    struct pd_tests tests;
    struct pd_moves moves;
    struct pd_folding folding;
    bool *decided;                     /* for each function */
    bool *tested, *explained, *listed; /* for each node; `listed` is cost reported as moved */
    VEC(struct pd_map_slot) growths;   /* in order: a function's ratio in 2^-20, and its test */
    bool is_open;                      /* functions can get a verdict, in this direction */
    bool is_hidden;                    /* only the adjusted time gave the total its verdict */
};

static void free_judge(struct judge *judge)
{
    VEC_FREE(&judge->tests.list);
    VEC_FREE(&judge->growths);
    pd_moves_free(&judge->moves);
    pd_folding_free(&judge->folding);
    free(judge->decided);
    free(judge->tested);
    free(judge->explained);
    free(judge->listed);
}

static void mark_tested_nodes(struct judge *judge, const struct pd_test *test)
{
    const struct pd_merged_tree *tree = &judge->comparison->tree;
    bool *tested = judge->tested, inclusive = test->kind == PD_INCLUSIVE;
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
static void list_as_moved(struct judge *judge, const struct pd_test *test,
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
        test->change->moved_from = loser ? pd_merged_names(&comparison->tree, loser)->name : NULL;
    } else {
        test->change->reason =
            growth->to == PD_HEAD ? "related code lost as much" : "related code gained as much";
    }
}

/* Whether the cost grew enough for a verdict. If its growth is significant all the same, the change
 * is told why it has none. */
static bool has_grown(const struct pd_comparison *comparison, const struct pd_test *test,
                      enum pd_side to)
{
    struct perfdata_diff_change *change = test->change;
    double gain = pd_gain(comparison, test->series, to);
    if (gain <= 0 || pd_p_value(&comparison->model, test->series, to) >= test->alpha)
        return false;
    if (gain < comparison->min_change * pd_mean(&comparison->model, test->series, !to))
        change->reason = "less than --min-change";
    else if (gain < comparison->least_gain)
        change->reason = "less than --min-impact";
    else if (pd_test_has_grown(comparison, test->series, to, test->alpha))
        return true;
    else if (test->function && test->kind == PD_INCLUSIVE)
        change->reason = "a new address could explain it";
    else
        change->verdict = PERFDATA_DIFF_LAYOUT;
    return false;
}

static perfdata_error *sort_growths(struct judge *judge)
{
    VEC_FOREACH (test, &judge->tests.list)
        if (test->kind == PD_SELF && test->change->base > 0)
            TRY(VEC_PUSH(
                &judge->growths,
                (struct pd_map_slot){(uint64_t)(fmin(test->change->change + 1, 1e9) * 0x1p20),
                                     {test->function}}));
    return VEC_SORT(&judge->growths);
}

/* The ratio by which all else has grown: the rest of the total, and two thirds of its functions. */
static double common_growth(const struct judge *judge, const struct pd_test *test)
{
    const struct pd_comparison *comparison = judge->comparison;
    const struct pd_series *selves = comparison->functions[PD_SELF];
    const struct perfdata_diff_change *total = judge->tests.total.change;
    double rest = total->base - test->change->base, weight = 0;
    if (rest <= 0 || pd_is_nearly_all(&comparison->model, test->series))
        return 1;
    double ratio = (total->head - test->change->head) / rest;
    VEC_FOREACH (growth, &judge->growths)
        if (growth->value != test->function)
            weight += pd_mean(&comparison->model, &selves[growth->value], PD_BASE) / 3;
    VEC_FOREACH (growth, &judge->growths)
        if (growth->value != test->function &&
            (weight -= pd_mean(&comparison->model, &selves[growth->value], PD_BASE)) <= 0)
            return fmin(ratio, (double)growth->key / 0x1p20);
    return ratio;
}

static const struct perfdata_diff_change *deciding_total(const struct judge *judge)
{
    return judge->is_hidden ? judge->tests.adjusted.change : judge->tests.total.change;
}

/* A function is no cause if it only kept its share, or if the total that it would explain has not
 * grown. A caller of nearly everything keeps its share whatever happens. */
static bool may_be_cause(const struct judge *judge, const struct pd_test *test, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    struct perfdata_diff_change *change = test->change;
    double common = to == PD_HEAD ? common_growth(judge, test) : 1;
    double least = 1 + comparison->min_change;
    const struct perfdata_diff_change *total = deciding_total(judge);
    if (!judge->is_open)
        change->reason = "the total has no verdict";
    else if (pd_is_judged_by_total(comparison) &&
             fabs(change->head - change->base) < fabs(total->head - total->base) / 10)
        change->reason = "a small part of the total's change";
    else if (judge->is_hidden &&
             pd_part_of_function(&comparison->tree, test->function) == PD_PART_RUNNABLE)
        change->reason = "a busy machine could explain it";
    else if (comparison->event.measure != PERFDATA_MEASURE_MEMORY && common > least &&
             (change->head < least * common * change->base ||
              pd_p_value_beyond(&comparison->model, test->series, common) >= test->alpha))
        change->reason = "all else grew as much";
    else if (to == PD_HEAD && test->kind == PD_INCLUSIVE && judge->growths.count > 1 &&
             pd_is_nearly_all(&comparison->model, test->series))
        change->reason = "the total says as much";
    return !change->reason;
}

/* Whether something is left of a growth after the earlier verdicts, which `growth` then has. */
static bool is_unexplained(struct judge *judge, const struct pd_test *test,
                           struct pd_growth *growth)
{
    const struct pd_comparison *comparison = judge->comparison;
    if (judge->decided[test->function]) {
        test->change->reason = "its self cost explains it";
        return false;
    }
    judge->decided[test->function] = true;
    mark_tested_nodes(judge, test);
    struct pd_series left = pd_measure_nodes(comparison, judge->tested);
    growth->gain = pd_gain(comparison, &left, growth->to);
    if (pd_test_has_grown(comparison, &left, growth->to, test->alpha))
        return true;
    test->change->reason = "its callees explain it";
    return false;
}

static perfdata_error *decide(struct judge *judge, const struct pd_test *test, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    struct pd_growth growth = {.function = test->function,
                               .kind = test->kind,
                               .to = to,
                               .nodes = judge->tested,
                               .alpha = test->alpha};
    if (to == PD_BASE && test->change->verdict == PERFDATA_DIFF_IMPROVEMENT) { /* by outweighing */
        mark_tested_nodes(judge, test);
        add_marks(judge, judge->explained, judge->tested);
    }
    if (test->change->verdict != PERFDATA_DIFF_NONE || !has_grown(comparison, test, to) ||
        !may_be_cause(judge, test, to) || !is_unexplained(judge, test, &growth))
        return NULL;
    uint32_t loser = 0;
    enum pd_outcome outcome = pd_trace_gain(&judge->moves, &growth, &loser);
    if (outcome == PD_GAIN_TRADED)
        add_marks(judge, judge->explained, judge->moves.group);
    if (outcome == PD_GAIN_TRADED || outcome == PD_GAIN_MOVED) {
        list_as_moved(judge, test, &growth, loser);
        return NULL;
    }
    bool is_outweighed = to == PD_HEAD && !pd_is_judged_by_total(comparison) &&
                         pd_outweigh(&judge->folding, test, judge->tested);
    if (outcome == PD_GAIN_UNPROVEN && !is_outweighed && !pd_is_judged_by_total(comparison)) {
        test->change->reason =
            "it is in calls that one side lacks, and their callers are too noisy "
            "to show whether it only moved";
        return NULL;
    }
    add_marks(judge, judge->explained, judge->tested);
    if (is_outweighed)
        return NULL;
    test->change->verdict = to == PD_HEAD ? PERFDATA_DIFF_REGRESSION : PERFDATA_DIFF_IMPROVEMENT;
    return to == PD_HEAD
               ? diff_explain(comparison, test->function, judge->tested, judge->arena, test->change)
               : NULL;
}

/* A caller often costs exactly what its one callee does. Depth then puts the callee first. */
static perfdata_error *order_callees_first(struct judge *judge, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO_FREE uint32_t *first_node = calloc(tree->functions.count, sizeof *first_node);
    TRY_ALLOC(first_node);
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--)
        first_node[pd_node_function(tree, node)] = node;
    VEC_FOREACH (test, &judge->tests.list) {
        double depth = (double)first_node[test->function] / (double)pd_node_count(tree);
        double cost = pd_mean(&comparison->model, test->series, to);
        test->order = test->kind == PD_SELF ? -cost : cost * (1 - 1e-6 * depth);
    }
    pd_tests_sort(&judge->tests);
    return NULL;
}

static void judge_total(struct judge *judge, enum pd_side to)
{
    const struct pd_comparison *comparison = judge->comparison;
    const struct pd_test *total = &judge->tests.total, *adjusted = &judge->tests.adjusted;
    enum perfdata_diff_verdict verdict =
        to == PD_HEAD ? PERFDATA_DIFF_REGRESSION : PERFDATA_DIFF_IMPROVEMENT;
    if (total->change->verdict == PERFDATA_DIFF_NONE && has_grown(comparison, total, to))
        total->change->verdict = verdict;
    judge->is_hidden = false;
    if (adjusted->change && pd_adjusted_has_grown(comparison, to, adjusted->alpha)) {
        adjusted->change->verdict = verdict;
        judge->is_hidden = total->change->verdict == PERFDATA_DIFF_NONE ||
                           total->change->verdict == PERFDATA_DIFF_LAYOUT;
    }
    if (judge->is_hidden) {
        total->change->verdict = verdict;
        total->change->reason = NULL;
    }
    judge->is_open = !pd_is_judged_by_total(comparison) || total->change->verdict == verdict;
}

static perfdata_error *explain_anew(struct judge *judge, const struct pd_test *test)
{
    memset(judge->explained, 0, pd_node_count(&judge->comparison->tree) * sizeof *judge->explained);
    mark_tested_nodes(judge, test);
    return diff_explain(judge->comparison, test->function, judge->tested, judge->arena,
                        test->change);
}

/* Whether a self cost without a verdict is a good part of the total's gain. Time that only kept its
 * share is none. */
static bool may_explain(const struct judge *judge, const struct pd_test *test)
{
    const struct perfdata_diff_change *total = deciding_total(judge), *change = test->change;
    const struct pd_comparison *comparison = judge->comparison;
    if (test->kind != PD_SELF || change->verdict ||
        change->head - change->base < (total->head - total->base) / 3)
        return false;
    return comparison->event.measure == PERFDATA_MEASURE_MEMORY ||
           (change->change >= 1.5 * total->change &&
            !(judge->is_hidden &&
              pd_part_of_function(&comparison->tree, test->function) == PD_PART_RUNNABLE));
}

/* If no function's gain is significant by itself, the total still has a cause: the one that gained
 * most. The waits for other threads go with the largest. */
static perfdata_error *explain_total(struct judge *judge)
{
    const struct pd_comparison *comparison = judge->comparison;
    const struct perfdata_diff_change *total = deciding_total(judge);
    const struct pd_test *best = NULL;
    double most = 0, gain = total->head - total->base;
    bool is_named = false;
    VEC_FOREACH (test, &judge->tests.list)
        is_named |= test->change->verdict == PERFDATA_DIFF_REGRESSION;
    VEC_FOREACH (test, &judge->tests.list) {
        double own = test->change->head - test->change->base;
        if (own > most && (is_named ? test->change->verdict == PERFDATA_DIFF_REGRESSION
                                    : may_explain(judge, test))) {
            best = test;
            most = own;
        }
    }
    if (best && best->change->verdict != PERFDATA_DIFF_REGRESSION) {
        best->change->verdict = PERFDATA_DIFF_REGRESSION;
        best->change->reason = NULL;
        TRY(explain_anew(judge, best));
    }
    return pd_waits_that_gained(comparison, gain, judge->arena,
                                &(best ?: &judge->tests.total)->change->waits);
}

static perfdata_error *judge_direction(struct judge *judge, enum pd_side to)
{
    const struct pd_merged_tree *tree = &judge->comparison->tree;
    judge_total(judge, to);
    memset(judge->decided, 0, tree->functions.count * sizeof *judge->decided);
    memset(judge->explained, 0, pd_node_count(tree) * sizeof *judge->explained);
    TRY(order_callees_first(judge, to));
    VEC_FOREACH (test, &judge->tests.list)
        TRY(decide(judge, test, to));
    return to == PD_HEAD && judge->is_open && pd_is_judged_by_total(judge->comparison)
               ? explain_total(judge)
               : NULL;
}

static perfdata_error *give_verdicts(struct judge *judge, double alpha)
{
    const struct pd_comparison *comparison = judge->comparison;
    size_t nodes = pd_node_count(&comparison->tree);
    TRY_ALLOC(judge->decided = calloc(comparison->tree.functions.count, sizeof(bool)));
    TRY_ALLOC(judge->tested = calloc(nodes, sizeof(bool)));
    TRY_ALLOC(judge->explained = calloc(nodes, sizeof(bool)));
    TRY_ALLOC(judge->listed = calloc(nodes, sizeof(bool)));
    TRY(pd_moves_init(&judge->moves));
    TRY(pd_folding_init(&judge->folding, &judge->tests, alpha));
    TRY(sort_growths(judge));
    TRY(judge_direction(judge, PD_HEAD));
    TRY(judge_direction(judge, PD_BASE));
    TRY(pd_find_causes(&judge->folding, &judge->tests, alpha));
    VEC_FOREACH (test, &judge->tests.list)
        if (test->change->verdict == PERFDATA_DIFF_REGRESSION && !*test->change->path)
            TRY(explain_anew(judge, test));
    return pd_is_judged_by_total(comparison) ? NULL : pd_fold(&judge->folding, &judge->tests);
}

static perfdata_error *publish(perfdata_diff *diff, struct judge *judge)
{
    struct pd_comparison *comparison = judge->comparison;
    __auto_type tests = &judge->tests.list;
    VEC_FOREACH (test, tests)
        test->order = -fabs(test->change->head - test->change->base);
    pd_tests_sort(&judge->tests);
    const struct perfdata_diff_change **changes =
        pd_arena_alloc(judge->arena, (tests->count + 2) * sizeof(void *));
    TRY_ALLOC(changes);
    TRY_ALLOC(comparison->verdicts = calloc(comparison->tree.functions.count, 1));
    for (size_t i = 0; i <= tests->count; i++) {
        const struct pd_test *test = i ? &tests->items[i - 1] : &judge->tests.total;
        enum perfdata_diff_verdict verdict = test->change->verdict;
        changes[i] = test->change;
        if (i && verdict == PERFDATA_DIFF_REGRESSION)
            TRY(VEC_PUSH(&comparison->regressions,
                         (struct pd_regression){test->change, test->function}));
        diff->result.failed |= verdict == PERFDATA_DIFF_REGRESSION;
        if (verdict == PERFDATA_DIFF_REGRESSION ||
            (verdict == PERFDATA_DIFF_IMPROVEMENT && !comparison->verdicts[test->function]))
            comparison->verdicts[test->function] = verdict;
    }
    comparison->event.changes = changes;
    return NULL;
}

/* Memory hardly varies, so it needs little. The sampled events share theirs. */
static double share_of_alpha(const perfdata_diff *diff, enum perfdata_measure measure)
{
    static const double weights[PERFDATA_MEASURES] = {
        [PERFDATA_MEASURE_CPU] = 6, [PERFDATA_MEASURE_ELAPSED] = 3, [PERFDATA_MEASURE_MEMORY] = 1};
    double counts[PERFDATA_MEASURES] = {0}, all = 0;
    VEC_FOREACH (comparison, &diff->comparisons)
        all += counts[comparison->event.measure]++ > 0 ? 0 : weights[comparison->event.measure];
    return weights[measure] / all / counts[measure];
}

perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison)
{
    AUTO(free_judge)
    struct judge judge = {.comparison = comparison,
                          .arena = &diff->arena,
                          .moves.comparison = comparison,
                          .folding.comparison = comparison};
    double alpha = diff->options.alpha * share_of_alpha(diff, comparison->event.measure);
    comparison->alpha = alpha * pd_look_share(diff->options.look, comparison->model.runs[PD_BASE]);
    TRY(pd_tests_make(&judge.tests, diff, comparison, comparison->alpha));
    TRY(give_verdicts(&judge, alpha));
    comparison->event.doubt = pd_find_doubt(comparison, &judge.tests, comparison->alpha,
                                            !pd_is_judged_by_total(diff->comparisons.items));
    return publish(diff, &judge);
}
