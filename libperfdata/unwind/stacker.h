/* The last stage of a batch: the stack of each sample's frames. There is one stacker, which takes
 * the batches in order, so stacks are numbered as they are first met. */
#ifndef PD_UNWIND_STACKER_H
#define PD_UNWIND_STACKER_H

#include "model/stacks.h"
#include "unwind/batch.h"

/* All zero is empty. */
struct pd_stacker {
    struct pd_children branches;
    VEC(uint32_t) recent[PD_RECENT_PATHS]; /* the stack at each depth */
};

perfdata_error *pd_stack_batch(struct pd_stacker *stacker, struct pd_batch *batch);
void pd_stacker_free(struct pd_stacker *stacker);

#endif
