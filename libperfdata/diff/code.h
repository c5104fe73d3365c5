/* Whether a function's machine code changed between the builds, or only its place.
 *
 * The same instructions can run at another speed when they lie elsewhere. How far a cost is open to
 * that is its exposure, from 0 to 1, by which stats.h makes an allowance for layout. */
#pragma once

#include "diff/merged_tree.h"
#include "model/costs.h"
#include "store/read/handle.h"

#include <perfdata/diff.h>

/* One range of code that a function has, on one side or both. */
struct pd_variant {
    uint64_t fingerprint, address[PD_SIDES];
    double cost[PD_SIDES]; /* above 0 on a side that has it */
    uint32_t function;
};

/* All zero is empty. */
struct pd_code_changes {
    VEC(struct pd_variant) variants;
    struct pd_map index;

    /* After pd_code_changes_settle(). */
    uint8_t *of_function; /* enum perfdata_diff_code */
    double *exposure;     /* for each node */
};

/* `seen` has the function, its fingerprint, and the address and cost of that side. */
perfdata_error *pd_code_changes_note(struct pd_code_changes *code, struct pd_variant seen,
                                     enum pd_side side);

/* Notes all code of a run. `stack_costs` are those of its own stacks. */
perfdata_error *pd_code_changes_add(struct pd_code_changes *code, perfdata_db *db, int64_t id,
                                    const struct pd_run_map *map, const pd_stack_costs *stack_costs,
                                    enum pd_side side);

/* `costs` are each side's by node. */
perfdata_error *pd_code_changes_settle(struct pd_code_changes *code,
                                       const struct pd_merged_tree *tree,
                                       double *const costs[PD_SIDES]);

void pd_code_changes_free(struct pd_code_changes *code);
