/* The samples that wait for their stacks.
 *
 * They are gathered into batches for the builder, and come back in the same order, a fixed number
 * of batches later. So the calling thread does all things in one order, however many others help.
 */
#pragma once

#include "model/samples.h"
#include "unwind/builder.h"

/* An interval or a system call while it is imported: it begins with one record and ends with
 * another.
 *
 * It wants the stacks of some of its samples, which other threads are still unwinding when it
 * ends. It makes a request for each, and is complete once it has ended and all are answered. */

/* The first member of a struct from malloc(), which is given up after `complete` has seen it. */
struct pd_pending_interval {
    uint64_t start, end;
    /* Thousands are given up at a time, which malloc() is slow at. So they go to their owner's
     * list, and are linked by `context` there. */
    struct pd_pending_interval **spares;
    perfdata_error *(*complete)(void *context, const struct pd_pending_interval *pending);
    void *context;
    uint32_t requests;
    enum { PD_INTERVAL_OPEN, PD_INTERVAL_ENDED, PD_INTERVAL_DROPPED } fate;
};

/* Takes one from a list, all of whose structs have that size, or else makes one. NULL when memory
 * runs out. */
void *pd_new_interval(struct pd_pending_interval **spares, size_t size);
void pd_free_intervals(struct pd_pending_interval **spares);

/* An interval's wish for a copy of the sample that is being read. All zero is none. */
struct pd_stack_request {
    struct pd_pending_interval *pending;
    struct pd_sample *copy; /* it is filled in if it still has the sample's time */
};

static inline struct pd_stack_request pd_request_stack(struct pd_pending_interval *pending,
                                                       struct pd_sample *copy, uint64_t time)
{
    pending->requests++;
    *copy = (struct pd_sample){.time_ns = (int64_t)time, .cpu = -1};
    return (struct pd_stack_request){.pending = pending, .copy = copy};
}

/* Each request is answered once. With a NULL `sample` the import has failed, and the interval is
 * dropped.
 */
perfdata_error *pd_answer_request(struct pd_stack_request request, const struct pd_sample *sample);

/* These two take the interval. */
perfdata_error *pd_end_interval(struct pd_pending_interval *pending, uint64_t time);
void pd_drop_interval(struct pd_pending_interval *pending); /* accepts NULL */

/* What the calling thread keeps of a sample while that is unwound. */
struct pd_pending_sample {
    struct pd_sample sample; /* which lacks only its stack, and its number */
    struct pd_stack_request request;
    uint32_t thread;
    bool needs_record; /* when it comes out */

    /* While it is handed over. */
    const struct pd_unwind_job *job;
    const struct pd_perf_sample *from; /* NULL unless it needs its record */
    const uint32_t *branch_frames;
};

/* A batch, and what only the calling thread needs of its samples. */
struct pd_queued_batch {
    struct pd_batch batch;
    VEC(struct pd_pending_sample) samples; /* one for each of its jobs */
    VEC(struct pd_chunk *) chunks;         /* borrowed */
    struct pd_arena copies;                /* of the records that are in none of those */
    size_t bytes, addresses; /* of all records, and of the memory maps that it holds */
};

/* Set the first members and zero the rest. */
struct pd_queue {
    struct pd_sink *sink;
    struct pd_machine *machine;
    perfdata_error *(*hand_over)(void *context, struct pd_pending_sample *pending);
    void *context;

    struct pd_builder *builder;
    struct pd_queued_batch batches[PD_BATCHES_AT_ONCE + 1];
    size_t given, taken;              /* the batch after those that were given is being filled */
    uint32_t label_stacks[PD_LABELS]; /* those that are known */
};

perfdata_error *pd_queue_start(struct pd_queue *queue, struct pd_jits *jits);

/* Hands on the batch if it is full, so that earlier samples may come out. */
perfdata_error *pd_queue_move_on(struct pd_queue *queue);

/* Does that too. Then makes records last until the sample that is added next has come out, which
 * may move their bodies. */
perfdata_error *pd_queue_keep(struct pd_queue *queue, struct pd_record *records, size_t count);

/* `addresses` are those of its callchain. Takes over the request, unless it fails. */
perfdata_error *pd_queue_add(struct pd_queue *queue, struct pd_process *process, size_t addresses,
                             const struct pd_unwind_job *job,
                             const struct pd_pending_sample *pending);

/* Gives the sink a sample with the stack of a label alone, at once if that is known. */
perfdata_error *pd_queue_labelled(struct pd_queue *queue, struct pd_sample *sample,
                                  enum pd_label label);

/* Waits until all have come out. */
perfdata_error *pd_queue_drain(struct pd_queue *queue);

/* May be called again. */
void pd_queue_free(struct pd_queue *queue);
