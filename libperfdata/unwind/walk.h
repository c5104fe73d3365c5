/* Walking the copied user stack. */
#ifndef PD_UNWIND_WALK_H
#define PD_UNWIND_WALK_H

#include "jit/jit.h"
#include "unwind/cfi.h"
#include "unwind/depth.h"
#include "unwind/unwind.h"

enum { PD_RULE_CACHE_SIZE = 1 << 14 };

struct pd_unwinder {
    struct pd_finder *finder;
    struct pd_jits *jits;
    struct pd_depths depths;
    const struct pd_arch *powerpc; /* if it was recorded on one */
    VEC(struct pd_cfi *) by_object;
    struct pd_map by_jit_frames; /* by the address of their bytes */
    /* What recent addresses led to, in the process state with that stamp. */
    struct pd_cached_rules {
        uint64_t address, stamp;
        const struct pd_rules *rules;
        uint32_t jit_epoch; /* plus 1, in a process with a jitdump; else 0 */
        bool mapped;
        bool has_tables; /* its object has rules, if not for this address */
    } cache[PD_RULE_CACHE_SIZE];
};

perfdata_error *pd_unwinder_create(struct pd_finder *finder, struct pd_jits *jits,
                                   struct pd_unwinder **unwinder);
void pd_unwinder_free(struct pd_unwinder *unwinder);

/* NULL for a processor that we cannot unwind. `abi` is a sample's, or REGS_NONE for the native. */
const struct pd_arch *pd_arch_of(const struct pd_header *header, const struct pd_attr *attr,
                                 uint64_t abi);

/* Adds the user frames, and says why they end. Without `use_rules` only frame pointers count. */
perfdata_error *pd_walk_stack(struct pd_unwinder *unwinder, struct pd_process *process,
                              const struct pd_perf_sample *sample, bool use_rules,
                              struct pd_trace *trace);

/* A chain of frame pointers misses the caller of a function whose return address is still in the
 * link register. Sets `*caller` to it, or to 0. */
perfdata_error *pd_caller_in_register(struct pd_unwinder *unwinder, struct pd_process *process,
                                      const struct pd_perf_sample *sample, uint64_t pc,
                                      uint64_t *caller);

/* Sets `*rules` to those at a user address, or to NULL. */
perfdata_error *pd_rules_at(struct pd_unwinder *unwinder, struct pd_process *process,
                            const struct pd_arch *arch, uint64_t address,
                            const struct pd_rules **rules);

static inline void pd_trace_add(struct pd_trace *trace, uint64_t address, enum pd_cpu_mode mode,
                                bool is_return)
{
    if (trace->count < PD_MAX_DEPTH)
        trace->addresses[trace->count++] = (struct pd_address){address, mode, is_return};
}

#endif
