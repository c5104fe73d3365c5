/* The cost of source lines on both sides. Add each run, then ask which lines of a function gained.
 */
#pragma once

#include "analysis/subtree.h"
#include "diff/merged_tree.h"

#include <perfdata/diff.h>

enum pd_cost_kind { PD_SELF, PD_INCLUSIVE, PD_COST_KINDS };

struct pd_line {
    uint64_t place; /* the number of the file's name, without its directory, << 32 | the line */
    uint32_t function;
    const char *path;
    double cost[PD_COST_KINDS][PD_SIDES];
};

/* All zero is empty. */
struct pd_lines {
    VEC(struct pd_line) list;
    struct pd_map index;
};

/* Adds `scale` times the cost of a run's lines. `stack_costs` are those of the run's own stacks. */
perfdata_error *pd_lines_add(struct pd_lines *lines, const struct pd_run_map *map,
                             const pd_stack_costs *stack_costs, enum pd_side side, double scale);

/* The few lines of a function that gained at least `least`, in a list that ends in NULL. */
perfdata_error *pd_lines_that_gained(const struct pd_lines *lines, uint32_t function,
                                     enum pd_cost_kind kind, double least, struct pd_arena *arena,
                                     const struct perfdata_diff_line *const **gained);

void pd_lines_free(struct pd_lines *lines);
