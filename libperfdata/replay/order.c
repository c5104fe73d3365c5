#include "replay/order.h"

#include "base/file.h"
#include "base/sort.h"

#include <errno.h>
#include <fcntl.h>

enum {
    RUN_BUFFER_SIZE = 1 << 17, /* at least one record */
    TICK_RECORDS = 1 << 10,
    PREFETCHED_BYTES = 1 << 10,
    DIRECTORY_ROUND = 1 << 10, /* records; more than a ring buffer is ever out of order by */
};

/* In the scratch file each record is its struct, then its body. */
struct pd_spilled_run {
    struct pd_record head;
    uint64_t start, next_read, end;
    size_t used, filled;
    uint8_t buffer[RUN_BUFFER_SIZE];
};

static perfdata_error *buffer_run(struct pd_order *order, struct pd_spilled_run *run, size_t size)
{
    if (run->filled - run->used >= size)
        return NULL;
    run->filled -= run->used;
    memmove(run->buffer, run->buffer + run->used, run->filled);
    run->used = 0;
    size_t wanted = MIN(sizeof run->buffer - run->filled, run->end - run->next_read);
    if (pd_read_at(order->scratch, run->buffer + run->filled, wanted, run->next_read) !=
        (ssize_t)wanted)
        return pd_scratch_error(errno);
    run->filled += wanted;
    run->next_read += wanted;
    return NULL;
}

static perfdata_error *advance_run(struct pd_order *order, size_t index)
{
    struct pd_spilled_run *run = order->runs.items[index];
    if (run->used == run->filled && run->next_read == run->end) {
        /* Only to give the space back early: failure changes nothing. */
        (void)fallocate(order->scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)run->start, (off_t)(run->end - run->start));
        free(run);
        memmove(&order->runs.items[index], &order->runs.items[index + 1],
                (--order->runs.count - index) * sizeof(struct pd_spilled_run *));
        return NULL;
    }
    TRY(buffer_run(order, run, sizeof run->head));
    memcpy(&run->head, run->buffer + run->used, sizeof run->head);
    run->used += sizeof run->head;
    TRY(buffer_run(order, run, run->head.size));
    run->head.body = run->buffer + run->used;
    run->head.chunk = NULL;
    run->used += run->head.size;
    return NULL;
}

static void drop_waiting(struct pd_order *order, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        pd_chunk_release(&order->reader->source.chunks, order->waiting.items[i].chunk);
    order->waiting.count -= count;
    memmove(order->waiting.items, order->waiting.items + count,
            order->waiting.count * sizeof *order->waiting.items);
}

static perfdata_error *write_out(struct pd_order *order, struct pd_spilled_run *run)
{
    if (!pd_write_at(order->scratch, run->buffer, run->filled, order->scratch_size))
        return pd_scratch_error(errno);
    order->scratch_size += run->filled;
    run->filled = 0;
    return NULL;
}

static perfdata_error *spill(struct pd_order *order)
{
    if (order->scratch < 0)
        TRY(pd_scratch_file(&order->scratch));
    TRY(VEC_SORT(&order->waiting));
    TRY(VEC_EXTEND(&order->runs, order->runs.count + 1));
    struct pd_spilled_run *run = *VEC_LAST(&order->runs) = calloc(1, sizeof *run);
    TRY_ALLOC(run);
    run->start = run->next_read = order->scratch_size;
    VEC_FOREACH (record, &order->waiting) {
        if (run->filled + sizeof *record + record->size > sizeof run->buffer)
            TRY(write_out(order, run));
        memcpy(mempcpy(run->buffer + run->filled, record, sizeof *record), record->body,
               record->size);
        run->filled += sizeof *record + record->size;
    }
    TRY(write_out(order, run));
    run->end = order->scratch_size;
    drop_waiting(order, order->waiting.count);
    return advance_run(order, order->runs.count - 1);
}

static perfdata_error *release(struct pd_order *order, uint64_t limit)
{
    TRY(VEC_SORT(&order->waiting));
    size_t taken = 0;
    for (size_t turn = 1;; turn++) {
        const struct pd_record *next =
            taken < order->waiting.count ? &order->waiting.items[taken] : NULL;
        size_t from = order->runs.count;
        for (size_t i = order->runs.count; i--;) {
            if (!next || order->runs.items[i]->head.time <= next->time) {
                next = &order->runs.items[i]->head;
                from = i;
            }
        }
        if (!next || next->time > limit)
            break;
        order->stragglers += next->time < order->delivered;
        order->delivered = MAX(order->delivered, next->time);
        if (taken + 1 < order->waiting.count) { /* it has waited long enough to leave the cache */
            const struct pd_record *later = &order->waiting.items[taken + 1];
            pd_prefetch(pd_cursor(later->body, later->size, false), PREFETCHED_BYTES);
        }
        TRY(order->deliver(order->context, next));
        if (from < order->runs.count)
            TRY(advance_run(order, from));
        else
            taken++;
        if (turn % TICK_RECORDS == 0)
            TRY(order->tick(order->context));
    }
    drop_waiting(order, taken);
    return NULL;
}

/* With these flags the processes that the samples need are described last. */
static bool snapshot_comes_last(const struct pd_header *header)
{
    return header->tail_synthesize ||
           (header->attrs.count && header->attrs.items[0]->flags & ATTR_WRITE_BACKWARD);
}

static perfdata_error *end_round(struct pd_order *order)
{
    if (snapshot_comes_last(&order->reader->header) || !order->newest)
        return NULL;
    uint64_t limit = order->releasable;
    order->releasable = order->newest;
    /* Nothing that waits is that old unless it is a straggler, which can wait for the next. */
    return limit > order->delivered ? release(order, limit) : NULL;
}

static perfdata_error *admit(struct pd_order *order, const struct pd_record *record)
{
    if (record->type == RECORD_FINISHED_ROUND) {
        if (order->reader->parts.count)
            return NULL;
        TRY(order->round ? order->round(order->context, order->newest) : NULL);
        return end_round(order);
    }
    if (!record->time)
        return order->deliver(order->context, record);
    TRY(VEC_PUSH(&order->waiting, *record));
    record->chunk->holders++;
    order->newest = MAX(order->newest, record->time);

    /* Each stream holds up to two chunks of its own, and sorting needs a copy of the list. */
    const struct pd_chunks *chunks = &order->reader->source.chunks;
    size_t bytes = chunks->bytes_held - chunks->bytes_lent;
    bytes -= MIN(bytes, 2 * (order->reader->parts.count + 1) * PD_CHUNK_SIZE);
    size_t memory = bytes + 2 * order->waiting.count * sizeof *record;
    return memory > order->memory ? spill(order) : NULL;
}

static perfdata_error *read_all(struct pd_order *order)
{
    for (size_t count = 1;; count++) {
        struct pd_record record;
        TRY(pd_reader_next(order->reader, &record));
        if (!record.type) {
            order->whole_until = order->releasable;
            return release(order, UINT64_MAX);
        }
        TRY(admit(order, &record));
        if (count % TICK_RECORDS == 0)
            TRY(order->tick(order->context));
        if (count % DIRECTORY_ROUND == 0 && order->reader->parts.count)
            TRY(end_round(order));
    }
}

perfdata_error *pd_order_run(struct pd_order *order)
{
    order->scratch = -1;
    perfdata_error *error = read_all(order);
    drop_waiting(order, order->waiting.count);
    VEC_FOREACH (run, &order->runs)
        free(*run);
    VEC_FREE(&order->runs);
    VEC_FREE(&order->waiting);
    pd_close_descriptor(&order->scratch);
    return error;
}
