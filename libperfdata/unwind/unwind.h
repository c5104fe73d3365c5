/* From a sample to the addresses of its stack, by the kernel's callchain, the copied stack or the
 * branch stack. pd_best_unwind() chooses for an event, and pd_unwind() then does each sample. */
#pragma once

#include "model/samples.h"
#include "objects/finder.h"
#include "replay/machine.h"

/* No record can hold more addresses than this. */
enum { PD_MAX_DEPTH = 1 << 14 };

/* What cut a stack that is truncated or at a depth limit. */
enum pd_cut {
    PD_CUT_NONE,
    PD_CUT_COPY_FULL,
    PD_CUT_COPY_SHORT,   /* the kernel could copy nothing, in the midst of its own work */
    PD_CUT_UNTOUCHED,    /* it stopped at a page that is not in memory */
    PD_CUT_RETURN_PROBE, /* the stack is broken, and not truncated */
    PD_CUT_OTHER_STACK,
    PD_CUT_CALLCHAIN,
    PD_CUT_DEFERRED,
    PD_CUT_BPF,
    PD_CUT_LBR,
    PD_CUT_OURS,
    PD_CUT_COUNT,
};

/* It has no padding, so that it compares whole. */
struct pd_address {
    uint64_t value;
    uint32_t mode; /* enum pd_cpu_mode */
    bool is_return;
    bool is_sure;      /* no call is missing between this frame and the next inner one */
    bool is_function;  /* it is the start of a function, and stands for all of it */
    uint8_t inference; /* enum pd_inference */
};

/* A frame as a copied stack shows it. */
struct pd_walked_frame {
    uint64_t address;
    uint64_t top, frame; /* its stack pointer; and its caller's, or 0 if it has no rules for that */
    uint32_t function;   /* by pd_function_key() */
    uint32_t state;      /* a hash of its address and of the registers that its callee must keep */
    bool is_return, is_function;
};

typedef VEC(struct pd_walked_frame) pd_walked_frames;

/* Tells functions apart, nearly always. Anonymous code has no object, and its start is an address.
 */
static inline uint32_t pd_function_key(const struct pd_object *object, uint64_t start)
{
    return pd_hash_pair(object ? object->id : 0, start);
}

static inline bool pd_same_address(struct pd_address a, struct pd_address b)
{
    return !memcmp(&a, &b, sizeof a);
}

/* Why a stack ends. */
struct pd_ending {
    uint8_t end, cut; /* enum pd_stack_end, and enum pd_cut */
    uint16_t
        open_depth; /* of a callchain that the system's limit may yet prove to have cut; or 0 */
};

/* Innermost first. */
struct pd_trace {
    size_t count;
    struct pd_ending ending;
    struct pd_address addresses[PD_MAX_DEPTH];
    pd_walked_frames *walked; /* may be NULL; else it gains those of a copied stack */
};

struct pd_unwinder;

/* Whether an event recorded what a mode needs, and the best mode that it did. */
bool pd_can_unwind(const struct pd_header *header, const struct pd_attr *attr,
                   enum perfdata_unwind mode);
enum perfdata_unwind pd_best_unwind(const struct pd_header *header, const struct pd_attr *attr);

/* `deferred` holds the user frames that came in a later record, if any. */
perfdata_error *pd_unwind(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                          const struct pd_perf_sample *sample, const struct pd_words *deferred,
                          enum perfdata_unwind mode, struct pd_trace *trace);
