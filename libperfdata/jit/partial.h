/* Which names to believe of a source that describes only a part of a process's life.
 *
 * At other times its addresses may have held other code. Two functions are hardly ever sampled at
 * the very same address. So an address that was sampled at a time which the source describes shows
 * that its code was there from that address's first sample to its last. */
#ifndef PD_JIT_PARTIAL_H
#define PD_JIT_PARTIAL_H

#include "jit/jit.h"

/* A frame in JIT code. */
struct pd_jit_frame {
    uint64_t address;
    struct pd_jit_seen seen;
    uint32_t piece;
};

/* The frames of one process, in the order of their first samples. */
typedef VEC(struct pd_jit_frame) pd_jit_frames;

/* Both clear the pieces of `view` that are not to be believed.
 *
 * A JVM writes its perf map at one moment, mostly at its exit, without the methods that it has
 * freed. Headers and data lie between methods, so some samples in those fall where the map has
 * nothing. They show which memory still held other code, and until when. */
perfdata_error *pd_check_snapshot(const struct pd_jit *jit, const struct pd_jit_view *view,
                                  pd_jit_frames *frames);

/* A runtime that is killed loses the end of its jitdump. */
perfdata_error *pd_check_cut_dump(const struct pd_jit *jit, const struct pd_jit_view *view,
                                  pd_jit_frames *frames);

#endif
