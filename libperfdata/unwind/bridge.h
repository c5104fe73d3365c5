/* Finds the calls between two frames that no sample shows together, as where one of them is larger
 * than the copied stack. Direct calls must lead from the outer function to the inner one, through
 * frames whose sizes add up to the distance, and in one way only. */
#pragma once

#include "unwind/code_graph.h"
#include "unwind/unwind.h"

enum { PD_LONGEST_BRIDGE = 2 }; /* longer ones are rare, and take long to find */

/* The callers of the inner frame, from the nearest up to one in the outer function; or none. */
struct pd_bridge {
    size_t count;
    struct pd_walked_frame frames[PD_LONGEST_BRIDGE];
};

/* Set the first member, and zero the rest. */
struct pd_bridges {
    struct pd_code_graph *graph;
    struct pd_map places; /* in `questions`, from 1, by a hash */
    VEC(struct pd_bridge_question) questions;
};

/* It searches only once a question has come up several times. */
perfdata_error *pd_find_bridge(struct pd_bridges *bridges, const struct pd_memory_map *memory_map,
                               const struct pd_walked_frame *outer,
                               const struct pd_walked_frame *inner, struct pd_bridge *bridge);

void pd_bridges_free(struct pd_bridges *bridges);
