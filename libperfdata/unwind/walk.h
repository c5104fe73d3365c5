/* Walking the copied user stack, a frame at a time, by unwind rules or else by frame pointers. */
#pragma once

#include "unwind/unwind.h"
#include "unwind/unwinder.h"

/* NULL for a processor that we cannot unwind. `abi` is a sample's, or REGS_NONE for the native. */
const struct pd_arch *pd_arch_of(const struct pd_header *header, const struct pd_attr *attr,
                                 uint64_t abi);

/* Adds the user frames, and says why they end. Without `use_rules` only frame pointers count. */
perfdata_error *pd_walk_stack(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                              const struct pd_perf_sample *sample, bool use_rules,
                              struct pd_trace *trace);

/* A chain of frame pointers misses the caller of a function whose return address is still in the
 * link register. Sets `*caller` to it, or to 0. */
perfdata_error *pd_caller_in_register(struct pd_unwinder *unwinder,
                                      const struct pd_memory_map *memory_map,
                                      const struct pd_perf_sample *sample, uint64_t pc,
                                      uint64_t *caller);

static inline void pd_trace_add(struct pd_trace *trace, uint64_t address, enum pd_cpu_mode mode,
                                bool is_return)
{
    if (trace->count < PD_MAX_DEPTH)
        trace->addresses[trace->count++] = (struct pd_address){address, mode, is_return};
}
