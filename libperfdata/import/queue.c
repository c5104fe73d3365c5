#include "import/queue.h"

void *pd_new_interval(struct pd_pending_interval **spares, size_t size)
{
    struct pd_pending_interval *spare = *spares;
    if (!spare)
        return malloc(size);
    *spares = spare->context;
    __builtin_prefetch(*spares, 1);
    return spare;
}

void pd_free_intervals(struct pd_pending_interval **spares)
{
    while (*spares)
        free(pd_new_interval(spares, sizeof **spares));
}

static void keep_spare(struct pd_pending_interval *pending)
{
    pending->context = *pending->spares;
    *pending->spares = pending;
}

static perfdata_error *let_go(struct pd_pending_interval *pending)
{
    if (pending->requests || pending->fate == PD_INTERVAL_OPEN)
        return NULL;
    perfdata_error *error =
        pending->fate == PD_INTERVAL_ENDED ? pending->complete(pending->context, pending) : NULL;
    keep_spare(pending);
    return error;
}

perfdata_error *pd_answer_request(struct pd_stack_request request, const struct pd_sample *sample)
{
    if (!request.pending)
        return NULL;
    if (sample && request.copy->time_ns == sample->time_ns)
        *request.copy = *sample;
    if (!sample && request.pending->fate == PD_INTERVAL_ENDED)
        request.pending->fate = PD_INTERVAL_DROPPED;
    request.pending->requests--;
    return let_go(request.pending);
}

void pd_drop_interval(struct pd_pending_interval *pending)
{
    if (pending && pending->requests)
        pending->fate = PD_INTERVAL_DROPPED;
    else if (pending)
        keep_spare(pending);
}

perfdata_error *pd_end_interval(struct pd_pending_interval *pending, uint64_t time)
{
    pending->end = time;
    pending->fate = PD_INTERVAL_ENDED;
    return let_go(pending);
}

/* A batch must be worth waking three threads for, and should fit in a processor's cache. */
enum { SAMPLES_IN_BATCH = 1024, ADDRESSES_IN_BATCH = 40000, BYTES_IN_BATCH = 1 << 20 };

enum { PREFETCH_DISTANCE = 8 }; /* samples */

static struct pd_queued_batch *batch_at(struct pd_queue *queue, size_t number)
{
    return &queue->batches[number % COUNT_OF(queue->batches)];
}

static void empty(struct pd_queue *queue, struct pd_queued_batch *queued)
{
    VEC_FOREACH (chunk, &queued->chunks)
        pd_chunk_give_back(&queue->machine->reader->source.chunks, *chunk);
    pd_arena_free(&queued->copies);
    pd_batch_clear(&queued->batch);
    queued->samples.count = queued->chunks.count = queued->bytes = queued->addresses = 0;
}

static perfdata_error *let_out(struct pd_queue *queue, struct pd_pending_sample *pending)
{
    const struct pd_unwind_job *job = pending->job;
    pending->sample.stack = job->stack;
    if (!job->memory_map) {
        queue->label_stacks[job->label] = job->stack;
        return pd_sink_sample(queue->sink, &pending->sample);
    }
    pending->sample.end = job->ending.end;
    if (pending->request.pending) {
        struct pd_stack_request request = pending->request;
        pending->request = (struct pd_stack_request){0};
        TRY(pd_answer_request(request, &pending->sample));
    }
    return queue->hand_over(queue->context, pending);
}

static perfdata_error *take_back(struct pd_queue *queue)
{
    struct pd_queued_batch *queued = batch_at(queue, queue->taken++);
    const struct pd_batch *batch = &queued->batch;
    const pd_stacks *stacks = &queue->sink->recording->profile.stacks;
    TRY(pd_builder_take_back(queue->builder));
    for (size_t i = 0, branches = 0; i < queued->samples.count; i++) {
        struct pd_pending_sample *pending = &queued->samples.items[i];
        const struct pd_unwind_job *job = pending->job = &batch->jobs.items[i];
        struct pd_perf_sample from;
        if (i + PREFETCH_DISTANCE < queued->samples.count) /* a sink looks at its innermost frame */
            __builtin_prefetch(&stacks->items[job[PREFETCH_DISTANCE].stack]);
        if (pending->needs_record)
            pd_decode_job(&queue->machine->reader->header, job, &from);
        pending->from = pending->needs_record ? &from : NULL;
        pending->branch_frames = job->branches ? &batch->branch_frames.items[2 * branches] : NULL;
        perfdata_error *error = let_out(queue, pending);
        pending->from = NULL;
        TRY(error);
        branches += job->branches;
    }
    empty(queue, queued);
    return NULL;
}

static perfdata_error *give(struct pd_queue *queue)
{
    if (queue->given - queue->taken == PD_BATCHES_AT_ONCE)
        TRY(take_back(queue));
    return pd_builder_give(queue->builder, &batch_at(queue, queue->given++)->batch);
}

perfdata_error *pd_queue_start(struct pd_queue *queue, struct pd_jits *jits)
{
    return pd_builder_create(queue->sink, jits, &queue->builder);
}

static perfdata_error *keep(struct pd_queue *queue, struct pd_queued_batch *queued,
                            struct pd_record *record)
{
    queued->bytes += record->size;
    if (queued->chunks.count && *VEC_LAST(&queued->chunks) == record->chunk)
        return NULL;
    TRY(VEC_RESERVE(&queued->chunks, queued->chunks.count + 1));
    if (record->chunk && pd_chunk_borrow(&queue->machine->reader->source.chunks, record->chunk))
        return VEC_PUSH(&queued->chunks, record->chunk);
    TRY_ALLOC(record->body = pd_arena_copy(&queued->copies, record->body, record->size));
    return NULL;
}

perfdata_error *pd_queue_move_on(struct pd_queue *queue)
{
    const struct pd_queued_batch *queued = batch_at(queue, queue->given);
    return queued->samples.count >= SAMPLES_IN_BATCH || queued->addresses >= ADDRESSES_IN_BATCH ||
                   queued->bytes >= BYTES_IN_BATCH
               ? give(queue)
               : NULL;
}

perfdata_error *pd_queue_keep(struct pd_queue *queue, struct pd_record *records, size_t count)
{
    TRY(pd_queue_move_on(queue));
    for (size_t i = 0; i < count; i++)
        TRY(keep(queue, batch_at(queue, queue->given), &records[i]));
    return NULL;
}

static perfdata_error *add(struct pd_queued_batch *queued, const struct pd_unwind_job *job,
                           const struct pd_pending_sample *pending)
{
    TRY(VEC_RESERVE(&queued->samples, queued->samples.count + 1));
    TRY(VEC_PUSH(&queued->batch.jobs, *job));
    queued->samples.items[queued->samples.count++] = *pending;
    return NULL;
}

perfdata_error *pd_queue_add(struct pd_queue *queue, struct pd_process *process, size_t addresses,
                             const struct pd_unwind_job *job,
                             const struct pd_pending_sample *pending)
{
    struct pd_machine *machine = queue->machine;
    struct pd_queued_batch *queued = batch_at(queue, queue->given);
    struct pd_batch *batch = &queued->batch;
    uintptr_t earlier = (uintptr_t)process->memory_map;
    TRY(pd_machine_memory_map(machine, process));
    if ((uintptr_t)process->memory_map != earlier) /* the batch may come to be its only holder */
        queued->bytes += pd_space_copy_size(process->memory_map->code) +
                         pd_space_copy_size(process->memory_map->data);
    TRY(VEC_APPEND(&batch->jit_events, machine->jit_events.items, machine->jit_events.count));
    machine->jit_events.count = 0;
    queued->addresses += addresses;
    TRY(add(queued, job, pending));
    struct pd_unwind_job *added = VEC_LAST(&batch->jobs);
    added->memory_map = pd_memory_map_hold(process->memory_map);
    added->now = machine->now;
    added->input = machine->reader->source.bytes_read;
    added->jit_events = batch->jit_events.count;
    added->thread = pending->thread;
    added->path = pending->thread % PD_RECENT_PATHS;
    return NULL;
}

perfdata_error *pd_queue_labelled(struct pd_queue *queue, struct pd_sample *sample,
                                  enum pd_label label)
{
    if ((sample->stack = queue->label_stacks[label]))
        return pd_sink_sample(queue->sink, sample);
    return add(batch_at(queue, queue->given), &(struct pd_unwind_job){.label = label},
               &(struct pd_pending_sample){.sample = *sample});
}

/* A sample that comes out can end a pending, which adds another. */
perfdata_error *pd_queue_drain(struct pd_queue *queue)
{
    for (;;) {
        if (batch_at(queue, queue->given)->samples.count)
            TRY(give(queue));
        if (queue->taken == queue->given)
            return NULL;
        TRY(take_back(queue));
    }
}

void pd_queue_free(struct pd_queue *queue)
{
    pd_builder_free(TAKE(queue->builder));
    for (struct pd_queued_batch *queued = queue->batches;
         queued < queue->batches + COUNT_OF(queue->batches); queued++) {
        VEC_FOREACH (pending, &queued->samples)
            perfdata_error_free(pd_answer_request(pending->request, NULL));
        empty(queue, queued);
        pd_batch_free(&queued->batch);
        VEC_FREE(&queued->samples);
        VEC_FREE(&queued->chunks);
    }
    queue->taken = queue->given;
}
