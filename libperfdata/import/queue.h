/* The samples that wait for their stacks.
 *
 * They are gathered into batches for the builder, and come back in the same order, a fixed number
 * of batches later. So the calling thread does all things in one order, however many others help.
 */
#ifndef PD_IMPORT_QUEUE_H
#define PD_IMPORT_QUEUE_H

#include "import/spans.h"
#include "unwind/builder.h"

/* A sample as it goes in. */
struct pd_queued {
    const struct pd_request *request;
    uint32_t addresses; /* in its callchain */
    uint32_t branches;  /* that are to get frames */
    bool needs_record;  /* when it comes out */
    struct pd_thread *thread;
    const struct pd_sample *sample; /* which lacks only its stack, and its number */
    struct pd_claim claim;
};

/* And as it comes out. Its claim has been settled. */
struct pd_unwound {
    const struct pd_perf_sample *from; /* NULL unless it needs its record */
    const struct pd_route *route;
    const uint32_t *branch_frames;
    uint32_t thread;
    struct pd_sample *sample;
};

/* A batch, and what only the calling thread needs of its samples. */
struct pd_queued_batch {
    struct pd_batch batch;
    VEC(struct pd_note) notes;
    VEC(struct pd_chunk *) chunks; /* borrowed */
    struct pd_arena copies;        /* of the records that are in none of those */
    size_t bytes, addresses;       /* of all records */
};

/* Set the first members and zero the rest. */
struct pd_queue {
    struct pd_sink *sink;
    struct pd_machine *machine;
    perfdata_error *(*hand_over)(void *context, const struct pd_unwound *unwound);
    void *context;

    struct pd_builder *builder;
    struct pd_queued_batch loads[PD_BATCHES_AT_ONCE + 1];
    size_t given, taken;              /* the load after those that were given is being filled */
    uint32_t label_stacks[PD_LABELS]; /* those that are known */
};

perfdata_error *pd_queue_start(struct pd_queue *queue, struct pd_jits *jits);

/* Hands on the batch if it is full, so that earlier samples may come out. */
perfdata_error *pd_queue_move_on(struct pd_queue *queue);

/* Does that too. Then makes records last until the sample that is added next has come out, which
 * may move their bodies. */
perfdata_error *pd_queue_keep(struct pd_queue *queue, struct pd_record *records, size_t count);

/* Takes over the claim, unless it fails. */
perfdata_error *pd_queue_add(struct pd_queue *queue, const struct pd_queued *queued);

/* Gives the sink a sample with the stack of a label alone, at once if that is known. */
perfdata_error *pd_queue_labelled(struct pd_queue *queue, struct pd_sample *sample,
                                  enum pd_label label);

/* Waits until all have come out. */
perfdata_error *pd_queue_drain(struct pd_queue *queue);

/* May be called again. */
void pd_queue_free(struct pd_queue *queue);

#endif
