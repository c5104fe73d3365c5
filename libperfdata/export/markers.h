/* All that happened in a selection's threads besides the samples of its event: waits, system calls,
 * spans, and the samples of tracepoints and of other events. */
#pragma once

#include "analysis/groups.h"

enum pd_marker_kind {
    PD_MARKER_WAIT,
    PD_MARKER_SYSCALL,
    PD_MARKER_EVENT,
    PD_MARKER_SPAN,
    PD_MARKER_KINDS
};

struct pd_marker {
    uint64_t elapsed_ns, length_ns;
    const char *name, *detail;
    uint32_t stack;
    enum pd_marker_kind kind; /* an event has no length */
};
typedef VEC(struct pd_marker) pd_marker_list;

/* All zero is empty. */
struct pd_markers {
    VEC(pd_marker_list) by_thread; /* as the groups; each in time order */
    struct pd_strings texts;
};

/* Adds an empty group for each thread that has only markers. */
perfdata_error *pd_find_markers(perfdata_selection *selection, pd_groups *threads,
                                struct pd_markers *markers);
void pd_markers_free(struct pd_markers *markers);
