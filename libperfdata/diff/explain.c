#include "diff/explain.h"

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
    const struct pd_joint_tree *tree = &comparison->tree;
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
static uint32_t follow_caller(const struct pd_joint_tree *tree, outer_calls *live, double *sums)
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
    const struct pd_joint_tree *tree = &comparison->tree;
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
        path[i] = pd_joint_names(tree, callers.items[callers.count - 1 - i])->name;
    *result = path;
    return NULL;
}

perfdata_error *pd_diff_explain(const struct pd_comparison *comparison, uint32_t function,
                                const bool *marks, struct pd_arena *arena,
                                struct perfdata_diff_change *change)
{
    TRY(find_path(comparison, function, marks, arena, &change->path));
    return pd_lines_that_gained(
        &comparison->lines, function, change->inclusive ? PD_INCLUSIVE : PD_SELF,
        least_line_share * (change->head - change->base), arena, &change->lines);
}
