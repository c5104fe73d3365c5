/* From one of perf's samples to the model's: its task, its stack, and one sample for each counter.
 */
#ifndef PD_IMPORT_SAMPLES_H
#define PD_IMPORT_SAMPLES_H

#include "import/describe.h"
#include "import/gaps.h"
#include "import/off_cpu.h"

/* Set the first members and zero the rest. */
struct pd_sampler {
    struct pd_builder *builder; /* has the sink, the machine and the JIT code */
    struct pd_unwinder *unwinder;
    struct pd_events *events;
    struct pd_tasks *tasks;
    struct pd_gaps *gaps;

    struct pd_trace *trace;
    struct pd_map counters; /* the last value read of each */
    struct pd_extent extent;
    struct pd_stack_faults faults;
};

/* `deferred` holds the user frames that came in a later record, if any. It settles the claim. */
perfdata_error *pd_sampler_add(struct pd_sampler *sampler, const struct pd_perf_sample *sample,
                               const struct pd_words *deferred, struct pd_claim claim);
void pd_sampler_free(struct pd_sampler *sampler);

#endif
