#include "unwind/builder.h"

#include "base/pool.h"
#include "unwind/framer.h"
#include "unwind/stacker.h"

#include <errno.h>
#include <semaphore.h>

enum stage { TRACING, FRAMING, STACKING, STAGES };

/* One stage of one batch. All are submitted at once, and each waits for the one before. */
struct step {
    struct pd_job job;
    struct passage *passage;
    sem_t done;
};

struct passage {
    struct pd_builder *builder;
    struct pd_batch *batch;
    size_t tracer;
    perfdata_error *error;
    struct step steps[STAGES];
};

struct pd_builder {
    struct pd_sink *sink;
    size_t given, taken, tracer_count;
    struct passage passages[PD_BATCHES_AT_ONCE];
    struct pd_pool *pools[STAGES];
    struct pd_lane tracing[PD_BATCHES_AT_ONCE], framing, stacking;
    bool has_failed[STAGES]; /* at an earlier batch, on which the later ones build */

    struct pd_unwind_tables tables;
    struct pd_tracer tracers[PD_BATCHES_AT_ONCE];
    struct pd_framer framer;
    struct pd_stacker stacker;
};

static void wait_for(struct step *step)
{
    TEMP_FAILURE_RETRY(sem_wait(&step->done));
}

static perfdata_error *run_stage(struct passage *passage, enum stage stage)
{
    struct pd_builder *builder = passage->builder;
    if (stage == TRACING)
        return pd_trace_batch(&builder->tracers[passage->tracer], passage->batch);
    return stage == FRAMING ? pd_frame_batch(&builder->framer, passage->batch)
                            : pd_stack_batch(&builder->stacker, passage->batch);
}

/* An error travels with its batch, so the caller gets that of the earliest. */
static perfdata_error *run_step(struct pd_job *job, bool skip)
{
    struct step *step = (struct step *)job;
    struct passage *passage = step->passage;
    enum stage stage = step - passage->steps;
    bool *has_failed = &passage->builder->has_failed[stage];
    if (stage != TRACING)
        wait_for(step - 1);
    if (!skip && !passage->error && !*has_failed)
        passage->error = run_stage(passage, stage);
    if (stage != TRACING && passage->error)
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
    builder->tracer_count = MIN(MAX(jobs, 1), PD_BATCHES_AT_ONCE);
    builder->framer.frames.jits = builder->framer.tracer.unwinder.jits = jits;
    builder->framer.tracer.unwinder.shared = &builder->tables;
    for (size_t i = 0; i < PD_BATCHES_AT_ONCE; i++) {
        struct passage *passage = &builder->passages[i];
        builder->tracers[i].unwinder.shared = &builder->tables;
        passage->builder = builder;
        for (struct step *step = passage->steps; step < passage->steps + STAGES; step++) {
            *step = (struct step){.job.run = run_step, .passage = passage};
            sem_init(&step->done, 0, 0);
        }
    }
    TRY(pd_unwind_tables_init(&builder->tables, jits->finder));
    for (enum stage stage = TRACING; stage < STAGES; stage++) {
        unsigned threads = stage == TRACING ? builder->tracer_count : 1;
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
        perfdata_error_free(builder->passages[i].error);
        for (enum stage stage = TRACING; stage < STAGES; stage++)
            sem_destroy(&builder->passages[i].steps[stage].done);
        pd_tracer_free(&builder->tracers[i]);
    }
    pd_framer_free(&builder->framer);
    pd_stacker_free(&builder->stacker);
    pd_unwind_tables_free(&builder->tables);
    free(builder);
}

perfdata_error *pd_builder_give(struct pd_builder *builder, struct pd_batch *batch)
{
    struct passage *passage = &builder->passages[builder->given % PD_BATCHES_AT_ONCE];
    passage->batch = batch;
    passage->tracer = builder->given++ % builder->tracer_count;
    struct pd_lane *lanes[] = {&builder->tracing[passage->tracer], &builder->framing,
                               &builder->stacking};
    for (enum stage stage = TRACING; stage < STAGES; stage++)
        TRY(pd_pool_submit(builder->pools[stage], lanes[stage], &passage->steps[stage].job));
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
    struct passage *passage = &builder->passages[builder->taken++ % PD_BATCHES_AT_ONCE];
    const struct pd_batch *batch = passage->batch;
    struct pd_profile *profile = &builder->sink->recording->profile;
    wait_for(&passage->steps[STACKING]);
    TRY(TAKE(passage->error));
    TRY(add_frames(profile, batch));
    TRY(VEC_APPEND(&profile->stacks, batch->new_stacks.items, batch->new_stacks.count));
    VEC_FOREACH (placed, &batch->new_placements)
        TRY(pd_sink_fact(builder->sink,
                         (struct pd_placement_fact){.space = pd_integer(placed->space_id),
                                                    .object = pd_integer(placed->object),
                                                    .placement = pd_integer(placed->placement),
                                                    .bias = pd_integer(placed->bias)}));
    return NULL;
}
