#include "unwind/builder.h"

#include "unwind/stages.h"

#include <errno.h>
#include <semaphore.h>

enum stage { TRACING, FRAMING, STACKING, STAGES };

/* One stage of one batch. All are submitted at once, and each waits for the one before. */
struct step {
    struct pd_job job;
    struct slot *slot;
    sem_t done;
};

struct slot {
    struct pd_builder *builder;
    struct pd_batch *batch;
    size_t address_stage;
    perfdata_error *error;
    struct step steps[STAGES];
};

struct pd_builder {
    struct pd_sink *sink;
    size_t given, taken, unwinders;
    struct slot slots[PD_BATCHES_AT_ONCE];
    struct pd_pool *pools[STAGES];
    struct pd_serial_queue tracing[PD_BATCHES_AT_ONCE], framing, stacking;
    bool has_failed[STAGES]; /* at an earlier batch, on which the later ones build */

    struct pd_unwind_tables tables;
    struct pd_address_stage address_stages[PD_BATCHES_AT_ONCE];
    struct pd_frame_stage frame_stage;
    struct pd_stack_stage stack_stage;
};

static void wait_for(struct step *step)
{
    TEMP_FAILURE_RETRY(sem_wait(&step->done));
}

static perfdata_error *run_stage(struct slot *slot, enum stage stage)
{
    struct pd_builder *builder = slot->builder;
    if (stage == TRACING)
        return pd_find_addresses(&builder->address_stages[slot->address_stage], slot->batch);
    return stage == FRAMING ? pd_find_frames(&builder->frame_stage, slot->batch)
                            : pd_find_stacks(&builder->stack_stage, slot->batch);
}

/* An error travels with its batch, so the caller gets that of the earliest. */
static perfdata_error *run_step(struct pd_job *job, bool skip)
{
    struct step *step = (struct step *)job;
    struct slot *slot = step->slot;
    enum stage stage = step - slot->steps;
    bool *has_failed = &slot->builder->has_failed[stage];
    if (stage != TRACING)
        wait_for(step - 1);
    if (!skip && !slot->error && !*has_failed)
        slot->error = run_stage(slot, stage);
    if (stage != TRACING && slot->error)
        *has_failed = true;
    sem_post(&step->done);
    return NULL;
}

perfdata_error *pd_builder_create(struct pd_sink *sink, struct pd_jits *jits,
                                  struct pd_builder **result)
{
    struct pd_builder *builder = *result = calloc(1, sizeof *builder);
    TRY_ALLOC(builder);
    unsigned jobs = jits->finder->options->jobs;
    builder->sink = sink;
    builder->unwinders = MIN(MAX(jobs, 1), PD_BATCHES_AT_ONCE);
    builder->frame_stage.frames.jits = builder->frame_stage.address_stage.unwinder.jits = jits;
    builder->frame_stage.address_stage.unwinder.shared = &builder->tables;
    builder->frame_stage.address_stage.unwinder.probed_returns =
        &builder->frame_stage.probed_returns;
    builder->frame_stage.restorer.paths.graph.tables = &builder->tables;
    builder->frame_stage.joiner.bridges.graph = &builder->frame_stage.restorer.paths.graph;
    for (size_t i = 0; i < PD_BATCHES_AT_ONCE; i++) {
        struct slot *slot = &builder->slots[i];
        builder->address_stages[i].unwinder.shared = &builder->tables;
        slot->builder = builder;
        for (struct step *step = slot->steps; step < slot->steps + STAGES; step++) {
            *step = (struct step){.job.run = run_step, .slot = slot};
            sem_init(&step->done, 0, 0);
        }
    }
    TRY(pd_unwind_tables_init(&builder->tables, jits->finder));
    for (enum stage stage = TRACING; stage < STAGES; stage++) {
        unsigned threads = stage == TRACING ? builder->unwinders : 1;
        TRY(pd_pool_create(jobs > 1 ? threads : 0, SIZE_MAX, &builder->pools[stage]));
    }
    return NULL;
}

/* The last stage is stopped first, so that none goes on with what an earlier one has skipped. */
void pd_builder_free(struct pd_builder *builder)
{
    if (!builder)
        return;
    for (size_t stage = STAGES; stage--;)
        pd_pool_free(builder->pools[stage]);
    for (size_t i = 0; i < PD_BATCHES_AT_ONCE; i++) {
        perfdata_error_free(builder->slots[i].error);
        for (enum stage stage = TRACING; stage < STAGES; stage++)
            sem_destroy(&builder->slots[i].steps[stage].done);
        pd_address_stage_free(&builder->address_stages[i]);
    }
    pd_frame_stage_free(&builder->frame_stage);
    pd_stack_stage_free(&builder->stack_stage);
    pd_unwind_tables_free(&builder->tables);
    free(builder);
}

perfdata_error *pd_builder_give(struct pd_builder *builder, struct pd_batch *batch)
{
    struct slot *slot = &builder->slots[builder->given % PD_BATCHES_AT_ONCE];
    slot->batch = batch;
    slot->address_stage = builder->given++ % builder->unwinders;
    struct pd_serial_queue *queues[] = {&builder->tracing[slot->address_stage], &builder->framing,
                                        &builder->stacking};
    for (enum stage stage = TRACING; stage < STAGES; stage++)
        TRY(pd_pool_submit(builder->pools[stage], queues[stage], &slot->steps[stage].job));
    return NULL;
}

static perfdata_error *add_frames(struct pd_profile *profile, const struct pd_batch *batch)
{
    VEC_FOREACH (frame, &batch->new_frames) {
        if (frame->object == PD_MADE_UP_KERNEL) {
            TRY(pd_objects_kernel(&profile->objects));
            frame->object = profile->objects.kernel->id;
        }
        TRY(VEC_PUSH(&profile->frames, *frame));
    }
    return NULL;
}

perfdata_error *pd_builder_take_back(struct pd_builder *builder)
{
    struct slot *slot = &builder->slots[builder->taken++ % PD_BATCHES_AT_ONCE];
    const struct pd_batch *batch = slot->batch;
    struct pd_profile *profile = &builder->sink->recording->profile;
    wait_for(&slot->steps[STACKING]);
    TRY(TAKE(slot->error));
    TRY(add_frames(profile, batch));
    TRY(VEC_APPEND(&profile->stacks, batch->new_stacks.items, batch->new_stacks.count));
    VEC_FOREACH (placed, &batch->new_placements)
        TRY(pd_sink_row(builder->sink,
                        (struct pd_placement_row){.space = pd_integer(placed->space_id),
                                                  .object = pd_integer(placed->object),
                                                  .placement = pd_integer(placed->placement),
                                                  .bias = pd_integer(placed->bias)}));
    return NULL;
}
