/* The callers and callees of the functions that a pattern names.
 *
 * A row's total is the cost of the samples that have the call anywhere in their stack, counted
 * once. Its self cost is that of the samples in which the called function was running. */
#include "analysis/report.h"
#include "analysis/tree.h"
#include "model/pattern.h"

/* The top-down and bottom-up reports: a call tree, row by row. */

struct position {
    uint32_t size; /* of the subtree */
    uint32_t row, next_child_row, depth;
};

/* Counts rows from 1, as if the root had row 0. Siblings stay in the tree's order of cost. */
static void place_rows(const pd_tree *tree, struct position *positions)
{
    for (size_t i = tree->count - 1; i > 0; i--)
        positions[tree->items[i].parent].size += ++positions[i].size;
    positions[0].next_child_row = 1;
    for (size_t i = 1; i < tree->count; i++) {
        struct position *parent = &positions[tree->items[i].parent];
        positions[i].row = parent->next_child_row;
        positions[i].next_child_row = positions[i].row + 1;
        positions[i].depth = parent->depth + 1;
        parent->next_child_row += positions[i].size;
    }
}

perfdata_error *pd_report_tree(struct pd_report *report)
{
    TRY(pd_selection_reach(report->selection));
    const struct pd_profile *profile = report->selection->profile;
    struct pd_tree_options options = {
        .bottom_up = report->options.kind == PERFDATA_REPORT_BOTTOM_UP,
        .min_period = pd_report_min_period(report),
        .max_nodes = report->options.limit,
        .stop = report->selection->stop,
    };
    AUTO_VEC pd_tree tree = {0};
    TRY(pd_tree_build(&report->selection->subtree, options, &tree));
    AUTO_FREE struct position *positions = calloc(tree.count, sizeof *positions);
    TRY_ALLOC(positions);
    place_rows(&tree, positions);
    TRY(VEC_EXTEND(&report->rows, tree.count - 1));
    for (size_t i = 1; i < tree.count; i++) {
        const struct pd_tree_node *node = &tree.items[i];
        struct pd_total cost = {.self = node->self, .total = node->total};
        if (options.bottom_up) /* only the first function of a path was running */
            cost.self = node->parent ? (struct pd_cost){0} : node->total;
        struct pd_report_row *row = &report->rows.items[positions[i].row - 1];
        *row = pd_report_row(report, cost, profile->locations.items[node->location]);
        row->inlined = pd_integer(node->inlined);
        row->depth = pd_integer(positions[i].depth - 1);
    }
    return NULL;
}

enum relation { CALLER, SELF, CALLEE, RELATIONS };

struct tally {
    struct pd_total cost;
    const struct pd_stack_cost *counted; /* the last one in `cost.total` */
};

struct totals {
    const struct pd_profile *profile;
    const bool *marks;
    struct tally (*tallies)[RELATIONS]; /* by function */
    uint32_t *nearest; /* by stack: itself, or the next outer one, that has a call of interest */
};

static uint32_t function_at(const struct pd_profile *profile, uint32_t stack, uint32_t level)
{
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return profile->locations.items[frame->first_location + level].function;
}

static void find_nearest(struct totals *totals)
{
    const struct pd_profile *profile = totals->profile;
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack stack = profile->stacks.items[i];
        bool involved = pd_marked_levels(profile, totals->marks, stack.frame) ||
                        totals->marks[function_at(profile, stack.parent, 0)];
        totals->nearest[i] = involved ? i : totals->nearest[stack.parent];
    }
}

static void count(struct tally *tally, const struct pd_stack_cost *weight, bool running)
{
    if (running)
        pd_cost_add(&tally->cost.self, weight->cost);
    if (tally->counted != weight)
        pd_cost_add(&tally->cost.total, weight->cost);
    tally->counted = weight;
}

/* Counts the calls of the functions in the innermost frame of `stack`. */
static void count_calls(struct totals *totals, const struct pd_stack_cost *weight, uint32_t stack)
{
    const struct pd_profile *profile = totals->profile;
    struct pd_stack node = profile->stacks.items[stack];
    uint32_t levels = profile->frames.items[node.frame].levels;
    for (uint32_t level = 0; level < levels; level++) {
        uint32_t callee = function_at(profile, stack, level);
        uint32_t caller = level + 1 < levels ? function_at(profile, stack, level + 1)
                                             : function_at(profile, node.parent, 0);
        bool running = stack == weight->stack && !level;
        if (totals->marks[callee]) {
            count(&totals->tallies[callee][SELF], weight, running);
            count(&totals->tallies[caller][CALLER], weight, running);
        }
        if (totals->marks[caller])
            count(&totals->tallies[callee][CALLEE], weight, running);
    }
}

static perfdata_error *add_rows(struct pd_report *report, const struct totals *totals,
                                enum relation relation)
{
    static const char *const names[] = {"caller", "self", "callee"};
    size_t first = report->rows.count;
    for (uint32_t i = 1; i < totals->profile->functions.count; i++) {
        struct pd_report_row row = pd_report_row(report, totals->tallies[i][relation].cost,
                                                 (struct pd_location){.function = i});
        row.relation = pd_string(names[relation]);
        TRY(VEC_PUSH(&report->rows, row));
    }
    pd_report_rank(report, first, true);
    return NULL;
}

perfdata_error *pd_report_calls(struct pd_report *report)
{
    AUTO_FREE bool *marks = NULL;
    TRY(pd_report_marks(report, &marks));
    const struct pd_profile *profile = report->selection->profile;
    AUTO_FREE struct tally(*tallies)[RELATIONS] = calloc(profile->functions.count, sizeof *tallies);
    AUTO_FREE uint32_t *nearest = calloc(profile->stacks.count, sizeof *nearest);
    TRY_ALLOC(tallies && nearest);
    struct totals totals = {
        .profile = profile, .marks = marks, .tallies = tallies, .nearest = nearest};
    find_nearest(&totals);
    VEC_FOREACH (summed, &report->selection->stack_costs) {
        TRY(pd_stop_check_at(report->selection->stop,
                             summed - report->selection->stack_costs.items));
        for (uint32_t stack = nearest[summed->stack]; stack;
             stack = nearest[profile->stacks.items[stack].parent])
            count_calls(&totals, summed, stack);
    }
    for (enum relation relation = CALLER; relation < RELATIONS; relation++)
        TRY(add_rows(report, &totals, relation));
    return NULL;
}
