#include "unwind/batch.h"

void pd_batch_clear(struct pd_batch *batch)
{
    VEC_FOREACH (job, &batch->jobs)
        pd_memory_map_release(job->memory_map);
    pd_payload_texts_free(&batch->fields);
    batch->jobs.count = batch->jit_events.count = batch->walked.count = batch->cut_root = 0;
    batch->addresses.count = batch->frames.count = batch->branch_frames.count = 0;
    batch->new_frames.count = batch->new_placements.count = batch->new_stacks.count = 0;
}

void pd_batch_free(struct pd_batch *batch)
{
    pd_batch_clear(batch);
    VEC_FREE(&batch->jobs);
    VEC_FREE(&batch->jit_events);
    VEC_FREE(&batch->addresses);
    VEC_FREE(&batch->walked);
    VEC_FREE(&batch->frames);
    VEC_FREE(&batch->branch_frames);
    VEC_FREE(&batch->new_frames);
    VEC_FREE(&batch->new_placements);
    VEC_FREE(&batch->new_stacks);
}
