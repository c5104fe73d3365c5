#include "unwind/tracer.h"

#include "format/tracing.h"

perfdata_error *pd_trace_one(struct pd_tracer *tracer, struct pd_unwind_job *job)
{
    if (!tracer->trace)
        TRY_ALLOC(tracer->trace = malloc(sizeof *tracer->trace));
    struct pd_perf_sample sample;
    pd_decode_job(tracer->unwinder.shared->finder->header, job, &sample);
    TRY(pd_unwind(&tracer->unwinder, job->scene, &sample, &job->deferred, job->mode,
                  tracer->trace));
    job->ending = tracer->trace->ending;
    return NULL;
}

/* Adds to the batch what the trace does not share with the recent one, and takes its place. */
static perfdata_error *pass_on(const struct pd_trace *trace, pd_addresses *recent,
                               struct pd_unwind_job *job, struct pd_batch *batch)
{
    size_t inner = trace->count, earlier = recent->count;
    while (inner && earlier &&
           pd_same_address(trace->addresses[inner - 1], recent->items[earlier - 1]))
        inner--, earlier--;
    job->kept = trace->count - inner;
    job->added = inner;
    TRY(VEC_RESERVE(&batch->addresses, batch->addresses.count + inner));
    TRY(VEC_RESERVE(recent, trace->count + 1));
    while (inner)
        batch->addresses.items[batch->addresses.count++] = trace->addresses[--inner];
    memcpy(recent->items, trace->addresses, trace->count * sizeof *recent->items);
    recent->count = trace->count;
    return NULL;
}

/* This costs more than all else about a sample, so it is done in the stage with many threads. */
static perfdata_error *describe_payload(const struct pd_tracer *tracer, struct pd_batch *batch,
                                        struct pd_unwind_job *job)
{
    struct pd_perf_sample sample;
    pd_decode_job(tracer->unwinder.shared->finder->header, job, &sample);
    return pd_tracepoint_json(job->tracepoint, sample.raw, &batch->fields, &job->fields);
}

/* The size of a copied stack comes after it. */
static void prefetch(const struct pd_record *record)
{
    enum { FIRST_BYTES = 1 << 10, LAST_BYTES = 32 };
    pd_prefetch(pd_cursor(record->body, record->size, false), FIRST_BYTES);
    if (record->size > FIRST_BYTES)
        __builtin_prefetch(record->body + record->size - LAST_BYTES);
}

perfdata_error *pd_trace_batch(struct pd_tracer *tracer, struct pd_batch *batch)
{
    for (size_t i = 0; i < PD_RECENT_PATHS; i++) /* the batch before may have been another's */
        tracer->recent[i].count = 0;
    for (size_t i = 0; i < batch->jobs.count; i++) {
        struct pd_unwind_job *job = &batch->jobs.items[i];
        pd_addresses *recent = &tracer->recent[job->path];
        if (i + 1 < batch->jobs.count)
            prefetch(&job[1].record);
        if (job->tracepoint)
            TRY(describe_payload(tracer, batch, job));
        if (!job->scene || pd_is_traced_by_framer(job)) {
            recent->count = 0;
            continue;
        }
        TRY(pd_trace_one(tracer, job));
        TRY(pass_on(tracer->trace, recent, job, batch));
    }
    return NULL;
}

void pd_tracer_free(struct pd_tracer *tracer)
{
    pd_unwinder_free(&tracer->unwinder);
    free(TAKE(tracer->trace));
    for (size_t i = 0; i < PD_RECENT_PATHS; i++)
        VEC_FREE(&tracer->recent[i]);
}
