/* The first stage of a batch: the addresses of each sample. Tracers can run side by side. */
#ifndef PD_UNWIND_TRACER_H
#define PD_UNWIND_TRACER_H

#include "unwind/batch.h"
#include "unwind/unwinder.h"

typedef VEC(struct pd_address) pd_addresses;

/* Set the first members of `unwinder`, and zero the rest. */
struct pd_tracer {
    struct pd_unwinder unwinder;

    struct pd_trace *trace;
    pd_addresses recent[PD_RECENT_PATHS]; /* innermost first */
};

perfdata_error *pd_trace_batch(struct pd_tracer *tracer, struct pd_batch *batch);

/* Unwinds one sample into the tracer's `trace`, and sets the job's `ending`. */
perfdata_error *pd_trace_one(struct pd_tracer *tracer, struct pd_unwind_job *job);

void pd_tracer_free(struct pd_tracer *tracer);

#endif
