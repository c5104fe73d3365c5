/* How one function can have got to another without leaving a frame in a sample. No stack has a
 * trace of a jump, and a chain of frame pointers has none of a call to code that sets up no frame.
 */
#pragma once

#include "unwind/code_graph.h"

enum pd_passage {
    PD_BY_JUMPS,
    PD_BY_JUMPS_OR_CALLS, /* jumps should do, but calls can be missing too */
    PD_BY_CALLS,          /* a call is missing */
};

enum { PD_LONGEST_PATH = 6 };

/* It has the function at which it starts, and lacks the one that it leads to. Where several ways
 * are possible, it has what they begin with alike. */
struct pd_call_path {
    bool is_proven; /* the code shows a way */
    uint8_t count;
    struct pd_call_step {
        uint32_t function;
        uint32_t holder, end; /* the part with its call or jump, and that exit's end; or 0 */
    } steps[PD_LONGEST_PATH];
};

/* Set the first members of the graph, and zero the rest. */
struct pd_call_paths {
    struct pd_code_graph graph;
    struct pd_map known; /* places in `found`, from 1, by question */
    VEC(struct pd_call_path) found;
};

/* `to` is 0 for code that is in no known function. */
perfdata_error *pd_find_call_path(struct pd_call_paths *paths, uint32_t from, uint32_t to,
                                  enum pd_passage passage, struct pd_call_path *path);

void pd_call_paths_free(struct pd_call_paths *paths);
