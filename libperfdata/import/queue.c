#include "import/queue.h"

/* A batch must be worth waking three threads for, and should fit in a processor's cache. */
enum { SAMPLES_IN_BATCH = 1024, ADDRESSES_IN_BATCH = 40000, BYTES_IN_BATCH = 1 << 20 };

enum { PREFETCH_DISTANCE = 8 }; /* samples */

struct pd_note {
    struct pd_sample sample;
    struct pd_claim claim;
    uint32_t thread;
    bool needs_record;
};

static struct pd_queued_batch *load_at(struct pd_queue *queue, size_t number)
{
    return &queue->loads[number % COUNT_OF(queue->loads)];
}

static void empty(struct pd_queue *queue, struct pd_queued_batch *load)
{
    VEC_FOREACH (chunk, &load->chunks)
        pd_chunk_give_back(&queue->machine->reader->source.chunks, *chunk);
    pd_arena_free(&load->copies);
    pd_batch_clear(&load->batch);
    load->notes.count = load->chunks.count = load->bytes = load->addresses = 0;
}

static perfdata_error *let_out(struct pd_queue *queue, struct pd_note *note,
                               const struct pd_unwound *unwound)
{
    note->sample.stack = unwound->route->stack;
    if (!unwound->route->scene) {
        queue->label_stacks[unwound->route->label] = note->sample.stack;
        return pd_sink_sample(queue->sink, &note->sample);
    }
    note->sample.end = unwound->route->ending.end;
    if (note->claim.span) {
        struct pd_claim claim = note->claim;
        note->claim = (struct pd_claim){0};
        TRY(pd_settle_claim(claim, &note->sample));
    }
    return queue->hand_over(queue->context, unwound);
}

static perfdata_error *take_back(struct pd_queue *queue)
{
    struct pd_queued_batch *load = load_at(queue, queue->taken++);
    const struct pd_batch *batch = &load->batch;
    const pd_stacks *stacks = &queue->sink->recording->profile.stacks;
    TRY(pd_builder_take_back(queue->builder));
    for (size_t i = 0, branches = 0; i < load->notes.count; i++) {
        struct pd_note *note = &load->notes.items[i];
        const struct pd_route *route = &batch->routes.items[i];
        struct pd_perf_sample from;
        if (i + PREFETCH_DISTANCE < load->notes.count) /* a sink looks at its innermost frame */
            __builtin_prefetch(&stacks->items[route[PREFETCH_DISTANCE].stack]);
        if (note->needs_record)
            pd_request_sample(&queue->machine->reader->header, &batch->requests.items[i], &from);
        TRY(let_out(
            queue, note,
            &(struct pd_unwound){
                .from = note->needs_record ? &from : NULL,
                .route = route,
                .branch_frames = route->branches ? &batch->branch_frames.items[2 * branches] : NULL,
                .thread = note->thread,
                .sample = &note->sample}));
        branches += route->branches;
    }
    empty(queue, load);
    return NULL;
}

static perfdata_error *give(struct pd_queue *queue)
{
    if (queue->given - queue->taken == PD_BATCHES_AT_ONCE)
        TRY(take_back(queue));
    return pd_builder_give(queue->builder, &load_at(queue, queue->given++)->batch);
}

perfdata_error *pd_queue_start(struct pd_queue *queue, struct pd_jits *jits)
{
    return pd_builder_create(queue->sink, jits, &queue->builder);
}

static perfdata_error *keep(struct pd_queue *queue, struct pd_queued_batch *load,
                            struct pd_record *record)
{
    load->bytes += record->size;
    if (load->chunks.count && *VEC_LAST(&load->chunks) == record->chunk)
        return NULL;
    TRY(VEC_RESERVE(&load->chunks, load->chunks.count + 1));
    if (record->chunk && pd_chunk_borrow(&queue->machine->reader->source.chunks, record->chunk))
        return VEC_PUSH(&load->chunks, record->chunk);
    TRY_ALLOC(record->body = pd_arena_copy(&load->copies, record->body, record->size));
    return NULL;
}

perfdata_error *pd_queue_move_on(struct pd_queue *queue)
{
    const struct pd_queued_batch *load = load_at(queue, queue->given);
    return load->notes.count >= SAMPLES_IN_BATCH || load->addresses >= ADDRESSES_IN_BATCH ||
                   load->bytes >= BYTES_IN_BATCH
               ? give(queue)
               : NULL;
}

perfdata_error *pd_queue_keep(struct pd_queue *queue, struct pd_record *records, size_t count)
{
    TRY(pd_queue_move_on(queue));
    for (size_t i = 0; i < count; i++)
        TRY(keep(queue, load_at(queue, queue->given), &records[i]));
    return NULL;
}

/* Makes room for one more in each list. */
static perfdata_error *make_room(struct pd_queued_batch *load)
{
    TRY(VEC_RESERVE(&load->notes, load->notes.count + 1));
    TRY(VEC_RESERVE(&load->batch.requests, load->notes.count + 1));
    return VEC_RESERVE(&load->batch.routes, load->notes.count + 1);
}

perfdata_error *pd_queue_add(struct pd_queue *queue, const struct pd_queued *queued)
{
    struct pd_machine *machine = queue->machine;
    struct pd_process *process = queued->thread->process;
    struct pd_queued_batch *load = load_at(queue, queue->given);
    struct pd_batch *batch = &load->batch;
    TRY(pd_machine_scene(machine, process));
    TRY(VEC_APPEND(&batch->jit_events, machine->jit_events.items, machine->jit_events.count));
    machine->jit_events.count = 0;
    load->addresses += queued->addresses;
    TRY(make_room(load));
    batch->requests.items[batch->requests.count++] = *queued->request;
    batch->routes.items[batch->routes.count++] = (struct pd_route){
        .scene = pd_scene_hold(process->scene),
        .now = machine->now,
        .input = machine->reader->source.bytes_read,
        .jit_events = batch->jit_events.count,
        .branches = queued->branches,
        .path = queued->thread->id % PD_RECENT_PATHS,
    };
    load->notes.items[load->notes.count++] = (struct pd_note){.sample = *queued->sample,
                                                              .claim = queued->claim,
                                                              .thread = queued->thread->id,
                                                              .needs_record = queued->needs_record};
    return NULL;
}

perfdata_error *pd_queue_labelled(struct pd_queue *queue, struct pd_sample *sample,
                                  enum pd_label label)
{
    if ((sample->stack = queue->label_stacks[label]))
        return pd_sink_sample(queue->sink, sample);
    struct pd_queued_batch *load = load_at(queue, queue->given);
    TRY(make_room(load));
    load->batch.requests.items[load->batch.requests.count++] = (struct pd_request){0};
    load->batch.routes.items[load->batch.routes.count++] = (struct pd_route){.label = label};
    load->notes.items[load->notes.count++] = (struct pd_note){.sample = *sample};
    return NULL;
}

/* A sample that comes out can end a span, which adds another. */
perfdata_error *pd_queue_drain(struct pd_queue *queue)
{
    for (;;) {
        if (load_at(queue, queue->given)->notes.count)
            TRY(give(queue));
        if (queue->taken == queue->given)
            return NULL;
        TRY(take_back(queue));
    }
}

void pd_queue_free(struct pd_queue *queue)
{
    pd_builder_free(TAKE(queue->builder));
    for (struct pd_queued_batch *load = queue->loads; load < queue->loads + COUNT_OF(queue->loads);
         load++) {
        VEC_FOREACH (note, &load->notes)
            perfdata_error_free(pd_settle_claim(note->claim, NULL));
        empty(queue, load);
        pd_batch_free(&load->batch);
        VEC_FREE(&load->notes);
        VEC_FREE(&load->chunks);
    }
    queue->taken = queue->given;
}
