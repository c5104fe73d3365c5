/* The three stages of a batch. The first finds each sample's addresses, and several can run side by
 * side. The second finds their frames, and alone follows JIT code and the depths of callchains. The
 * third finds the stacks. Those two take the batches in order, so numbers never depend on threads.
 */
#pragma once

#include "model/profile.h"
#include "unwind/batch.h"
#include "unwind/frames.h"
#include "unwind/join.h"
#include "unwind/restore.h"

typedef VEC(struct pd_address) pd_addresses;

/* Set the first members of `unwinder`, and zero the rest. */
struct pd_address_stage {
    struct pd_unwinder unwinder;

    struct pd_trace *trace;
    pd_addresses recent[PD_RECENT_PATHS]; /* innermost first */
};

perfdata_error *pd_find_addresses(struct pd_address_stage *address_stage, struct pd_batch *batch);

void pd_address_stage_free(struct pd_address_stage *address_stage);

/* The addresses of a thread's last sample, and the state in which their frames were found. */
struct pd_framed_path {
    pd_addresses recorded; /* outermost first */
    pd_addresses joined;   /* those after the ones that were joined to them; or none */
    VEC(struct pd_path_step {
        uint32_t frame;
        uint32_t count;   /* of the stack's frames up to this one, with those that were restored */
    }) steps;             /* one for each of the longer list */
    VEC(uint32_t) frames; /* all of them, while the JIT code wants its samples */
    uint64_t stamp, kernel_stamp;
    uint32_t jit_epoch;
    bool is_cut;
};

/* Set the first members as they ask, and zero the rest. */
struct pd_frame_stage {
    struct pd_frames frames;
    struct pd_address_stage address_stage; /* for the samples that are unwound late */
    struct pd_restorer restorer;
    struct pd_joiner joiner;

    struct pd_map probed_returns;
    size_t deepest; /* of the callchains so far whose event states no limit */
    struct pd_framed_path recent[PD_RECENT_PATHS];
};

/* A stack that was cut gets a label at its root. */
perfdata_error *pd_find_frames(struct pd_frame_stage *frame_stage, struct pd_batch *batch);

void pd_frame_stage_free(struct pd_frame_stage *frame_stage);

/* All zero is empty. */
struct pd_stack_stage {
    struct pd_children branches;
    VEC(uint32_t) recent[PD_RECENT_PATHS]; /* the stack at each depth */
};

perfdata_error *pd_find_stacks(struct pd_stack_stage *stack_stage, struct pd_batch *batch);
void pd_stack_stage_free(struct pd_stack_stage *stack_stage);
