/* Call trees of functions, inlined ones included, from the top or from the bottom. A tree is built
 * from a subtree in one call, in time that follows the stacks that have a cost. */
#pragma once

#include "analysis/subtree.h"

struct pd_tree_node {
    struct pd_cost total;
    struct pd_cost self; /* of the paths that end here */
    uint64_t inferred;   /* the period in which its frame was restored or joined */
    uint32_t parent;
    uint32_t location; /* the costliest in this function on this path */
    bool inlined;      /* at that location */
};

/* Node 0 is the root, and has no location. Nodes come in order of falling total cost, each after
 * its parent. */
typedef VEC(struct pd_tree_node) pd_tree;

struct pd_tree_options {
    bool bottom_up;      /* start from the running functions, and go on to their callers */
    uint64_t min_period; /* leave out cheaper nodes */
    size_t max_nodes;    /* keep only the costliest; 0 keeps all */
    /* The functions on the way from the root to one node, the focus. Only that way and what lies
     * beyond it are kept. If there is no such way, the tree ends where it leaves the stacks. */
    const uint32_t *focus;
    size_t focus_depth;
    double min_share; /* leave out the nodes beyond the focus that have less of its cost */
    size_t max_depth; /* from the root; 0 is any */
    struct pd_stop stop;
};

/* Fills an empty tree. The time follows what is kept, not the size of the full tree. */
perfdata_error *pd_tree_build(const struct pd_subtree *subtree, struct pd_tree_options options,
                              pd_tree *tree);
