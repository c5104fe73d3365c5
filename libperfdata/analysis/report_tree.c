/* The top-down and bottom-up reports: a call tree, row by row. */
#include "analysis/report.h"
#include "analysis/tree.h"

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
