/* The call graph of a profile: its distinct calls, and those that a given stack makes.
 *
 * A call is a pair of functions, one directly below the other in some stack, inlined or not. The
 * outermost function of a stack is called by function 0. Making the graph takes one pass over the
 * tree, and listing a stack's calls one walk to its root. */
#ifndef PD_MODEL_CALLS_H
#define PD_MODEL_CALLS_H

#include "model/profile.h"

struct pd_call {
    uint32_t caller, callee;
    uint32_t listed_by; /* the last listing that had it */
};

/* Set the first member and zero the rest. */
struct pd_call_graph {
    const struct pd_profile *profile;

    VEC(struct pd_call) calls;
    /* What pd_list_calls() found, each once. */
    VEC(uint32_t) listed_calls, listed_functions;

    uint32_t *entering; /* by stack: the call into its frame, and a flag if that has inlined ones */
    uint32_t *inlining; /* by location of an inlined function: the call to it */
    uint32_t *listed_by; /* by function */
    uint32_t listings;
};

perfdata_error *pd_call_graph_build(struct pd_call_graph *graph);
void pd_list_calls(struct pd_call_graph *graph, uint32_t stack);
void pd_call_graph_free(struct pd_call_graph *graph);

#endif
