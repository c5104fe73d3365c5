/* Whether a stack that the kernel or the processor gave was cut at a limit. Each kind has its own,
 * and a stack that just reaches one counts as cut. */
#ifndef PD_UNWIND_DEPTH_H
#define PD_UNWIND_DEPTH_H

#include "objects/finder.h"

enum pd_depth_kind {
    PD_DEPTH_CALLCHAIN, /* kernel and user frames together */
    PD_DEPTH_DEFERRED,  /* user frames that came in a later record */
    PD_DEPTH_BPF,       /* those of `perf record --off-cpu` */
    PD_DEPTH_LBR,
};

struct pd_depths {
    size_t lbr;
    size_t system;  /* kernel.perf_event_max_stack, if the recording may be from this boot */
    size_t longest; /* of the callchains so far whose event states no limit */
};

perfdata_error *pd_depths_init(struct pd_depths *depths, const struct pd_finder *finder);

bool pd_depth_is_limit(struct pd_depths *depths, enum pd_depth_kind kind,
                       const struct pd_attr *attr, size_t depth);

#endif
