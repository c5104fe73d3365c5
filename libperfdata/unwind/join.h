/* Joins a stack that was cut to the callers that earlier samples show above it.
 *
 * The join goes up a call at a time. Each step is a prediction of one frame's caller: the one that
 * the thread had there before, or else the only one that the function ever had. Every sample that
 * shows a caller scores the predictions that would have been made, so each function has its own
 * rate of mistakes. Where only the place in the caller is in doubt, the frame has none. A join ends
 * where the rates are too high, unless the machine code bridges the gap. One thread at a time, in
 * the order of the samples. */
#pragma once

#include "unwind/batch.h"
#include "unwind/bridge.h"

/* A frame of a thread's stack, for as long as no sample has contradicted it. */
struct pd_live_frame {
    struct pd_walked_frame walked;
    uint32_t score;  /* which one holds for the next frame as its caller, from 1; or 0 */
    bool is_shown;   /* a sample had both */
    bool is_bridged; /* the code shows that the next frame is its caller */
};

/* Set the first member, and zero the rest. */
struct pd_joiner {
    struct pd_bridges bridges;

    struct pd_call_seen *calls; /* a cache */
    uint32_t clock;
    struct pd_map places; /* in `functions`, from 1 */
    VEC(struct pd_function_seen) functions;
    struct pd_score {
        uint32_t tries;
        uint32_t misses[2]; /* of the place, and of the function too */
    } overall[16];          /* by the kind of prediction */

    struct pd_live_stack {
        uint64_t owner;
        VEC(struct pd_live_frame) frames; /* outermost first */
    } live[PD_RECENT_PATHS];
    VEC(struct pd_live_frame) next; /* those of the sample at hand, innermost first */

    pd_walked_frames joined; /* the result, innermost first */
};

/* Learns from a sample's frames, of which the innermost is first. If its stack was cut, sets
 * `joined`, and the job's ending if that leads to the outermost frame. */
perfdata_error *pd_join(struct pd_joiner *joiner, struct pd_unwind_job *job,
                        const struct pd_walked_frame *frames, size_t count);

void pd_joiner_free(struct pd_joiner *joiner);
