/* The samples that wait for their stacks.
 *
 * They are gathered into batches for the builder, and come back in the same order, a fixed number
 * of batches later. So the calling thread does all things in one order, however many others help.
 */
#ifndef PD_IMPORT_QUEUE_H
#define PD_IMPORT_QUEUE_H

#include "import/spans.h"
#include "unwind/builder.h"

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
    VEC(struct pd_chunk *) chunks; /* borrowed */
    struct pd_arena copies;        /* of the records that are in none of those */
    size_t bytes, addresses;       /* of all records */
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
                             const struct pd_unwind_job *job, const struct pd_pending_sample *pending);

/* Gives the sink a sample with the stack of a label alone, at once if that is known. */
perfdata_error *pd_queue_labelled(struct pd_queue *queue, struct pd_sample *sample,
                                  enum pd_label label);

/* Waits until all have come out. */
perfdata_error *pd_queue_drain(struct pd_queue *queue);

/* May be called again. */
void pd_queue_free(struct pd_queue *queue);

#endif
