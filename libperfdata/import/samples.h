/* From one of perf's samples to the model's. Adding one finds its task and queues it. When it is
 * back with its stack, the sink gets a sample for each counter, and its fields, access and
 * branches. */
#pragma once

#include "import/describe.h"
#include "import/off_cpu.h"
#include "import/resident.h"

/* Set the first members and zero the rest. */
struct pd_sampler {
    struct pd_sink *sink;
    struct pd_machine *machine;
    struct pd_queue *queue;
    struct pd_events *events;
    struct pd_tasks *tasks;
    struct pd_resident *resident;

    struct pd_map counters; /* the last value read of each */
    struct pd_extent extent;
    struct pd_stack_faults faults;
};

/* Puts a sample in the queue. The job has its record, which the queue has kept, and any
 * deferred frames; `sample` is that decoded, and may be changed. It takes over the request. */
perfdata_error *pd_sampler_add(struct pd_sampler *sampler, struct pd_unwind_job *job,
                               struct pd_perf_sample *sample, struct pd_stack_request request);

/* For the queue to call: gives the sink what has come back with its stack. */
perfdata_error *pd_sampler_hand_over(void *sampler, struct pd_pending_sample *pending);

void pd_sampler_free(struct pd_sampler *sampler);
