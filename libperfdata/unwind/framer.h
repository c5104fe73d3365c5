/* The second stage of a batch: the frames of its addresses. There is one framer, which takes the
 * batches in order. It alone follows JIT code, and the depths of callchains. */
#ifndef PD_UNWIND_FRAMER_H
#define PD_UNWIND_FRAMER_H

#include "unwind/frames.h"
#include "unwind/tracer.h"

/* The addresses of a thread's last sample, and the state in which their frames were found. */
struct pd_framed_path {
    pd_addresses addresses; /* outermost first */
    VEC(uint32_t) frames;   /* of those, while the JIT code wants its samples */
    uint64_t stamp, kernel_stamp;
    uint32_t jit_epoch;
    bool is_cut;
};

/* Set the first members as they ask, and zero the rest. */
struct pd_framer {
    struct pd_frames frames;
    struct pd_tracer tracer; /* for the processes that have a jitdump */

    size_t deepest; /* of the callchains so far whose event states no limit */
    struct pd_framed_path recent[PD_RECENT_PATHS];
};

/* A stack that was cut gets a label at its root. */
perfdata_error *pd_frame_batch(struct pd_framer *framer, struct pd_batch *batch);

void pd_framer_free(struct pd_framer *framer);

#endif
