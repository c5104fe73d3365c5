/* Restores the callers that a stack lacks.
 *
 * A return address follows a call. If that call goes to another function than the next frame's,
 * the function has left no frame: it went on by a jump, or a chain of frame pointers skipped it
 * because its callee had none. One thread at a time asks, in the order of the samples. */
#pragma once

#include "unwind/call_paths.h"
#include "unwind/unwind.h"

/* What is known of a frame. Each member is found when it is first needed. */
struct pd_frame_calls {
    uint32_t function; /* that it is in */
    uint32_t callee;   /* of the call before it */
    uint32_t likely;   /* if that is indirect */
    uint32_t usual;    /* a function that this call is known to go straight to */
    uint32_t indirect; /* its place among the indirect calls, from 1 */
    bool has_function, has_callee, has_rules, sets_frame_pointer;
};

/* Where samples show an indirect call to have gone. */
struct pd_indirect_call {
    uint32_t last, streak; /* so many times in a row */
    uint8_t doublings;     /* of the streak that it takes to be trusted */
};

/* Set the first members of the graph, and zero the rest. */
struct pd_restorer {
    struct pd_call_paths paths;

    VEC(struct pd_frame_calls) frames;
    VEC(struct pd_indirect_call) indirect_calls;
    struct pd_map targets; /* all that samples have shown, by the places of those */
    struct pd_bound_import {
        uint64_t stamp, bias;
        uint32_t import, callee;
    } bindings[256]; /* the latest */
};

struct pd_framed_address {
    struct pd_address address;
    uint32_t frame;
};

struct pd_missing_callers {
    size_t count;
    struct pd_address addresses[PD_LONGEST_PATH]; /* outermost first */
};

/* Settles most neighbours in a stack, for which it returns false. */
static inline bool pd_may_lack_callers(struct pd_restorer *restorer, struct pd_framed_address outer,
                                       struct pd_framed_address inner)
{
    if (!outer.address.is_return || outer.address.mode != MODE_USER)
        return false;
    if (MAX(outer.frame, inner.frame) >= restorer->frames.count)
        return true;
    const struct pd_frame_calls *call = &restorer->frames.items[outer.frame];
    if (call->has_callee && !call->callee)
        return false;
    const struct pd_frame_calls *goal = &restorer->frames.items[inner.frame];
    if (call->callee == PD_INDIRECT_CALL && !call->likely) {
        if (outer.address.is_sure || (goal->has_function && !goal->function))
            return false;
        struct pd_indirect_call *seen =
            call->indirect ? &restorer->indirect_calls.items[call->indirect - 1] : NULL;
        bool is_as_before = seen && goal->sets_frame_pointer && seen->last == goal->function;
        if (is_as_before)
            seen->streak += seen->streak < UINT32_MAX;
        return !is_as_before;
    }
    return !call->usual || call->usual != goal->function ||
           !(inner.address.is_return || outer.address.is_sure || goal->sets_frame_pointer);
}

/* Finds what belongs between them. */
perfdata_error *pd_restore_callers(struct pd_restorer *restorer,
                                   const struct pd_memory_map *memory_map,
                                   struct pd_framed_address outer, struct pd_framed_address inner,
                                   struct pd_missing_callers *missing);

void pd_restorer_free(struct pd_restorer *restorer);
