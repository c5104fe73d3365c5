#include "diff/fold.h"

#include <math.h>

enum { FEWEST_TO_FOLD = 4 };

static const double least_coverage = 0.7; /* of a function's change, by what explains it */

/* A stack that was not unwound to its start may be below anything, and so may one of a single
 * frame, which is all that a program without frame pointers often gives. The total stands in for
 * their callers. */
static void find_fallen_above(struct pd_folding *folding)
{
    const struct pd_merged_tree *tree = &folding->comparison->tree;
    bool *is_single = folding->marks;
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        uint32_t function = pd_node_function(tree, node), parent = pd_node_parent(tree, node);
        is_single[node] = !parent || (is_single[parent] && tree->inlined.items[node]);
        if (folding->has_fallen[function])
            folding->fallen_above[node] = 1 + function;
        else if (parent)
            folding->fallen_above[node] = folding->fallen_above[parent];
        else
            folding->fallen_above[node] =
                folding->has_fallen[0] && *pd_merged_names(tree, function)->name == '[';
    }
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        if (is_single[node] && !folding->fallen_above[node])
            folding->fallen_above[node] = folding->has_fallen[0];
}

static void add_caller(struct pd_folding *folding, const struct pd_test *test, double alpha)
{
    folding->callers[test->function] = test->change;
    folding->has_fallen[test->function] =
        test->change->presence == PERFDATA_DIFF_BOTH &&
        pd_test_has_grown(folding->comparison, test->series, PD_BASE, alpha);
}

perfdata_error *pd_folding_init(struct pd_folding *folding, const struct pd_tests *tests,
                                double alpha)
{
    const struct pd_merged_tree *tree = &folding->comparison->tree;
    TRY_ALLOC(folding->callers = calloc(tree->functions.count, sizeof(void *)));
    TRY_ALLOC(folding->has_fallen = calloc(tree->functions.count, sizeof(bool)));
    TRY_ALLOC(folding->outweighs = calloc(tree->functions.count, sizeof(bool)));
    TRY_ALLOC(folding->sums = calloc(tree->functions.count, sizeof(double)));
    TRY_ALLOC(folding->fallen_above = calloc(pd_node_count(tree), sizeof(uint32_t)));
    TRY_ALLOC(folding->marks = calloc(pd_node_count(tree), sizeof(bool)));
    add_caller(folding, &tests->total, alpha);
    VEC_FOREACH (test, &tests->list)
        if (test->kind == PD_INCLUSIVE && *pd_merged_names(tree, test->function)->name != '[')
            add_caller(folding, test, alpha);
    find_fallen_above(folding);
    return NULL;
}

void pd_folding_free(struct pd_folding *folding)
{
    free(folding->callers);
    free(folding->has_fallen);
    free(folding->outweighs);
    free(folding->sums);
    free(folding->fallen_above);
    free(folding->marks);
}

static void make_improvement(struct perfdata_diff_change *change)
{
    change->verdict = PERFDATA_DIFF_IMPROVEMENT;
    change->reason = NULL;
}

bool pd_outweigh(struct pd_folding *folding, const struct pd_test *test, const bool *nodes)
{
    const struct pd_comparison *comparison = folding->comparison;
    double *gains = memset(folding->sums, 0, comparison->tree.functions.count * sizeof(double));
    double below = 0;
    uint32_t foremost = 0;
    for (uint32_t node = 0; node < pd_node_count(&comparison->tree); node++) {
        folding->marks[node] = nodes[node] && !folding->fallen_above[node];
        if (nodes[node] && folding->fallen_above[node]) {
            gains[folding->fallen_above[node] - 1] += pd_node_gain(comparison, node, PD_HEAD);
            below += pd_node_gain(comparison, node, PD_HEAD);
        }
    }
    if (below <= 0)
        return false;
    struct pd_series rest = pd_measure_nodes(comparison, folding->marks);
    if (pd_gain(comparison, &rest, PD_HEAD) > below ||
        pd_test_has_grown(comparison, &rest, PD_HEAD, test->alpha))
        return false;
    for (uint32_t i = 1; i < comparison->tree.functions.count; i++)
        foremost = gains[i] > gains[foremost] ? i : foremost;
    test->change->verdict = PERFDATA_DIFF_OUTWEIGHED;
    test->change->part_of = folding->callers[foremost];
    folding->outweighs[foremost] = true;
    make_improvement(folding->callers[foremost]);
    return true;
}

static bool is_foldable(const struct perfdata_diff_change *change)
{
    return !change->part_of && change->verdict != PERFDATA_DIFF_REGRESSION &&
           (change->verdict == PERFDATA_DIFF_MOVED || change->presence != PERFDATA_DIFF_BOTH);
}

struct search {
    struct pd_folding *folding;
    double *changes;          /* by node: how far its cost with its callees' is from the base's */
    uint32_t *next, *first;   /* the nodes of each function */
    uint32_t *last_passed_by; /* by function: a node */
};

static void free_search(struct search *search)
{
    free(search->changes);
    free(search->next);
    free(search->first);
    free(search->last_passed_by);
}

static perfdata_error *start_search(struct search *search)
{
    const struct pd_comparison *comparison = search->folding->comparison;
    const struct pd_merged_tree *tree = &comparison->tree;
    TRY_ALLOC(search->changes = calloc(pd_node_count(tree), sizeof(double)));
    TRY_ALLOC(search->next = calloc(pd_node_count(tree), sizeof(uint32_t)));
    TRY_ALLOC(search->first = calloc(tree->functions.count, sizeof(uint32_t)));
    TRY_ALLOC(search->last_passed_by = calloc(tree->functions.count, sizeof(uint32_t)));
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--) {
        search->changes[node] += pd_node_gain(comparison, node, PD_HEAD);
        search->changes[pd_node_parent(tree, node)] += search->changes[node];
        search->next[node] = search->first[pd_node_function(tree, node)];
        search->first[pd_node_function(tree, node)] = node;
    }
    return NULL;
}

/* A caller with a verdict explains more than one without, and then the cheaper is the nearer. */
static bool explains_better(const struct pd_folding *folding, uint32_t caller, uint32_t best)
{
    const struct perfdata_diff_change *a = folding->callers[caller], *b = folding->callers[best];
    bool a_counts = folding->has_fallen[caller] || a->verdict == PERFDATA_DIFF_REGRESSION;
    bool b_counts = folding->has_fallen[best] || b->verdict == PERFDATA_DIFF_REGRESSION;
    return a_counts != b_counts ? a_counts : a->base + a->head <= (b->base + b->head) * (1 + 1e-9);
}

/* The function that explains the change of another; 0 if only the total does. */
static uint32_t find_explanation(struct search *search, uint32_t function)
{
    const struct pd_folding *folding = search->folding;
    const struct pd_merged_tree *tree = &folding->comparison->tree;
    double *covered = memset(folding->sums, 0, tree->functions.count * sizeof(double)), whole = 0;
    memset(search->last_passed_by, 0, tree->functions.count * sizeof(uint32_t));
    uint32_t largest = search->first[function], best = 0;
    for (uint32_t node = search->first[function]; node; node = search->next[node]) {
        double change = fabs(search->changes[node]);
        whole += change;
        largest = change > fabs(search->changes[largest]) ? node : largest;
        for (uint32_t above = node; (above = pd_node_parent(tree, above));) {
            uint32_t caller = pd_node_function(tree, above);
            covered[caller] += search->last_passed_by[caller] == node ? 0 : change;
            search->last_passed_by[caller] = node;
        }
    }
    for (uint32_t above = largest; (above = pd_node_parent(tree, above));) {
        uint32_t caller = pd_node_function(tree, above);
        const struct perfdata_diff_change *change = folding->callers[caller];
        if (caller != function && change && !change->part_of && !is_foldable(change) &&
            covered[caller] >= least_coverage * whole &&
            (!best || !explains_better(folding, best, caller)))
            best = caller;
    }
    return best;
}

perfdata_error *pd_fold(struct pd_folding *folding, const struct pd_tests *tests)
{
    size_t functions = folding->comparison->tree.functions.count;
    AUTO(free_search) struct search search = {.folding = folding};
    AUTO_FREE uint32_t *explanations = calloc(functions, sizeof *explanations); /* + 1 */
    AUTO_FREE size_t *counts = calloc(functions, sizeof *counts);
    TRY_ALLOC(explanations && counts);
    TRY(start_search(&search));
    VEC_FOREACH (test, &tests->list) {
        if (is_foldable(test->change) && !explanations[test->function]) {
            explanations[test->function] = 1 + find_explanation(&search, test->function);
            counts[explanations[test->function] - 1]++;
        }
    }
    for (size_t i = 0; i < functions; i++)
        if (folding->has_fallen[i] && counts[i] >= FEWEST_TO_FOLD)
            make_improvement(folding->callers[i]);
    VEC_FOREACH (test, &tests->list) {
        uint32_t caller = explanations[test->function] - 1;
        if (is_foldable(test->change) &&
            (counts[caller] >= FEWEST_TO_FOLD || folding->outweighs[caller]))
            test->change->part_of = folding->callers[caller];
    }
    return NULL;
}
