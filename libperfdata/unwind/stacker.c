#include "unwind/stacker.h"

perfdata_error *pd_stack_batch(struct pd_stacker *stacker, struct pd_batch *batch)
{
    const uint32_t *frame = batch->frames.items;
    VEC_FOREACH (job, &batch->jobs) {
        __auto_type path = &stacker->recent[job->path];
        size_t depth = job->kept, end = depth + job->added;
        TRY(VEC_RESERVE(path, end + 1));
        PD_ASSUME(path->items);
        uint32_t stack = depth ? path->items[depth - 1] : 0;
        for (; depth < end; depth++) {
            TRY(pd_descend(&stacker->branches, &batch->new_stacks, *frame++, &stack));
            path->items[depth] = stack;
        }
        job->stack = stack;
    }
    return NULL;
}

void pd_stacker_free(struct pd_stacker *stacker)
{
    pd_children_free(&stacker->branches);
    for (size_t i = 0; i < PD_RECENT_PATHS; i++)
        VEC_FREE(&stacker->recent[i]);
}
