#include "diff/judge.h"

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
};

static void free_judge(struct judge *judge)
{
    VEC_FREE(&judge->tests.list);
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
    else if (test->function && test->measure == PD_INCLUSIVE)
        change->reason = "another layout can do as much";
    else
        change->verdict = PERFDATA_DIFF_LAYOUT;
    return false;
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
                               .measure = test->measure,
                               .to = to,
                               .nodes = judge->tested,
                               .alpha = test->alpha};
    if (to == PD_BASE && test->change->verdict == PERFDATA_DIFF_IMPROVEMENT) { /* by outweighing */
        mark_tested_nodes(judge, test);
        add_marks(judge, judge->explained, judge->tested);
    }
    if (test->change->verdict != PERFDATA_DIFF_NONE || !has_grown(comparison, test, to) ||
        !is_unexplained(judge, test, &growth))
        return NULL;
    uint32_t loser = 0;
    enum pd_outcome outcome = pd_trace_gain(&judge->moves, &growth, &loser);
    if (outcome == PD_GAIN_TRADED)
        add_marks(judge, judge->explained, judge->moves.group);
    if (outcome == PD_GAIN_TRADED || outcome == PD_GAIN_MOVED) {
        list_as_moved(judge, test, &growth, loser);
        return NULL;
    }
    bool is_outweighed = to == PD_HEAD && pd_outweigh(&judge->folding, test, judge->tested);
    if (outcome == PD_GAIN_UNPROVEN && !is_outweighed) {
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
        test->order = test->measure == PD_SELF ? -cost : cost * (1 - 1e-6 * depth);
    }
    pd_tests_sort(&judge->tests);
    return NULL;
}

static perfdata_error *judge_direction(struct judge *judge, enum pd_side to)
{
    const struct pd_merged_tree *tree = &judge->comparison->tree;
    const struct pd_test *total = &judge->tests.total;
    if (total->change->verdict == PERFDATA_DIFF_NONE && has_grown(judge->comparison, total, to))
        total->change->verdict =
            to == PD_HEAD ? PERFDATA_DIFF_REGRESSION : PERFDATA_DIFF_IMPROVEMENT;
    memset(judge->decided, 0, tree->functions.count * sizeof *judge->decided);
    memset(judge->explained, 0, pd_node_count(tree) * sizeof *judge->explained);
    TRY(order_callees_first(judge, to));
    VEC_FOREACH (test, &judge->tests.list)
        TRY(decide(judge, test, to));
    return NULL;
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
    TRY(judge_direction(judge, PD_HEAD));
    TRY(judge_direction(judge, PD_BASE));
    return pd_fold(&judge->folding, &judge->tests);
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
        diff->result.failed |= verdict == PERFDATA_DIFF_REGRESSION;
        if (verdict == PERFDATA_DIFF_REGRESSION ||
            (verdict == PERFDATA_DIFF_IMPROVEMENT && !comparison->verdicts[test->function]))
            comparison->verdicts[test->function] = verdict;
    }
    comparison->event.changes = changes;
    return NULL;
}

perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison)
{
    AUTO(free_judge)
    struct judge judge = {.comparison = comparison,
                          .arena = &diff->arena,
                          .moves.comparison = comparison,
                          .folding.comparison = comparison};
    double alpha = diff->options.alpha / (double)diff->comparisons.count;
    comparison->alpha = alpha * pd_look_share(diff->options.look, comparison->model.runs[PD_BASE]);
    TRY(pd_tests_make(&judge.tests, diff, comparison, comparison->alpha));
    TRY(give_verdicts(&judge, alpha));
    comparison->event.doubt = pd_find_doubt(comparison, &judge.tests, comparison->alpha);
    return publish(diff, &judge);
}
