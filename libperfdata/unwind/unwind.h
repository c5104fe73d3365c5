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
    PD_CUT_COPY_SHORT, /* the kernel copied less than was asked for */
    PD_CUT_OTHER_STACK,
    PD_CUT_CALLCHAIN,
    PD_CUT_DEFERRED,
    PD_CUT_BPF,
    PD_CUT_LBR,
    PD_CUT_OURS,
    PD_CUT_COUNT,
};

struct pd_address {
    uint64_t value;
    uint32_t mode;      /* enum pd_cpu_mode */
    uint32_t is_return; /* of this width so that the struct has no padding, and compares whole */
};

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
