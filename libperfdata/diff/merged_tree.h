/* One profile for all the runs of both builds, whose frames are functions and not addresses.
 *
 * Its stacks are called nodes. A function, its one frame and its one location share a number. A
 * function that calls itself directly, or its own .part or .cold piece, is one node. The
 * functions have their names once all runs are matched. */
#pragma once

#include "analysis/matching.h"
#include "diff/names.h"
#include "diff/stats.h"
#include "model/profile.h"

/* Decides which objects of the two builds are the same one. All zero is empty. */
struct pd_object_keys {
    struct pd_object_names names;
    struct pd_map sides; /* from a name's number to a bit for each side that has it */
};

perfdata_error *pd_object_keys_add(struct pd_object_keys *keys, const struct pd_objects *objects,
                                   enum pd_side side);
void pd_object_keys_free(struct pd_object_keys *keys);

struct pd_merged_function {
    const char *object; /* its path in the last run that had it; may be NULL */
    enum pd_code_kind kind;
    bool is_system; /* the kernel's, a system library's, or a label */
};

/* The `object` of a function in `profile` is a key. Objects that only one side has share the key 0,
 * so that the functions of a renamed program still meet. */
struct pd_merged_tree {
    struct pd_profile profile;
    VEC(struct pd_merged_function) functions;
    VEC(bool) inlined; /* for each node, whether it was in any run */
    struct pd_matcher matcher;
    struct pd_children branches;
};

perfdata_error *pd_merged_tree_init(struct pd_merged_tree *tree);
void pd_merged_tree_free(struct pd_merged_tree *tree);

/* Adds the functions of a run's profile to the tree's. `*functions` gets the tree's number for
 * each, and the caller frees it. */
perfdata_error *pd_merged_tree_match(struct pd_merged_tree *tree, struct pd_object_keys *keys,
                                     struct pd_matched_run run, const struct pd_profile *profile,
                                     uint32_t **functions);
perfdata_error *pd_merged_tree_name(struct pd_merged_tree *tree);

/* Maps the stacks of one run to nodes, which it adds as needed. The caller sets the first four
 * members. */
struct pd_run_map {
    struct pd_merged_tree *tree;
    const struct pd_profile *profile;
    const uint32_t *functions; /* the tree's numbers for the run's functions */
    bool without_callers;
    uint32_t *nodes; /* and for its stacks */
    VEC(uint32_t) pending;
};

perfdata_error *pd_run_map_start(struct pd_run_map *map);
perfdata_error *pd_run_map_stack(struct pd_run_map *map, uint32_t stack, uint32_t *node);
void pd_run_map_free(struct pd_run_map *map);

static inline size_t pd_node_count(const struct pd_merged_tree *tree)
{
    return tree->profile.stacks.count;
}

static inline uint32_t pd_node_parent(const struct pd_merged_tree *tree, uint32_t node)
{
    return tree->profile.stacks.items[node].parent;
}

static inline uint32_t pd_node_function(const struct pd_merged_tree *tree, uint32_t node)
{
    return tree->profile.stacks.items[node].frame;
}

static inline const struct pd_function *pd_merged_names(const struct pd_merged_tree *tree,
                                                        uint32_t number)
{
    static const struct pd_function unnamed = {.name = "[unknown]", .short_name = "[unknown]"};
    const struct pd_function *function = &tree->profile.functions.items[number];
    return function->name ? function : &unnamed;
}
