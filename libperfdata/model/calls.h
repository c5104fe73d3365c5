/* The call graph of a profile, and a walk from stack to stack that tells what changes.
 *
 * A call is a pair of functions, one directly below the other in some stack, inlined or not. The
 * outermost function of a stack is called by function 0. Making the graph takes one pass over the
 * tree. A move costs the frames in which two stacks differ, which are few in the order of
 * pd_rank_stacks(). */
#pragma once

#include "model/profile.h"

struct pd_call {
    uint32_t caller, callee;
};

/* Of calls or of functions: those that a move took off the stack, and then those it put on. */
struct pd_changes {
    VEC(uint32_t) left, entered;
};

/* Set the first member and zero the rest. */
struct pd_call_graph {
    const struct pd_profile *profile;

    VEC(struct pd_call) calls;
    uint32_t *entering; /* by stack: the call into its frame, and a flag if that has inlined ones */
    uint32_t *inlining; /* by location of an inlined function: the call to it */
};

perfdata_error *pd_call_graph_build(struct pd_call_graph *graph);
void pd_call_graph_free(struct pd_call_graph *graph);

/* The innermost function of a stack. */
uint32_t pd_running_function(const struct pd_call_graph *graph, uint32_t stack);

/* Set the first member, zero the rest and begin. Walks of one graph can run side by side. */
struct pd_call_walk {
    const struct pd_call_graph *graph;

    uint32_t stack;                     /* the present one; 0 at first */
    struct pd_changes calls, functions; /* by the last move */
    uint32_t *call_depths;              /* how often the stack has each call */
    uint32_t *function_depths;          /* how many distinct calls to each function it has */
};

perfdata_error *pd_call_walk_begin(struct pd_call_walk *walk);
void pd_call_walk_move(struct pd_call_walk *walk, uint32_t stack);
void pd_call_walk_free(struct pd_call_walk *walk);
