/* Whether a stack that the kernel or the processor gave was cut at a limit. Each kind has its own,
 * and a stack that just reaches one counts as cut. */
#pragma once

#include "objects/finder.h"

enum pd_depth_kind {
    PD_DEPTH_CALLCHAIN, /* kernel and user frames together */
    PD_DEPTH_DEFERRED,  /* user frames that came in a later record */
    PD_DEPTH_BPF,       /* those of `perf record --off-cpu` */
    PD_DEPTH_LBR,
};

struct pd_depths {
    size_t lbr;
    size_t system; /* kernel.perf_event_max_stack, if the recording may be from this boot */
};

perfdata_error *pd_depths_init(struct pd_depths *depths, const struct pd_finder *finder);

/* False for a callchain whose event states no limit. */
bool pd_depth_is_limit(const struct pd_depths *depths, enum pd_depth_kind kind,
                       const struct pd_attr *attr, size_t depth);

/* For those, in time order. `*deepest` starts at 0. */
bool pd_depth_is_system_limit(const struct pd_depths *depths, size_t *deepest, size_t depth);
