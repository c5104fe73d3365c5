/* Adding up recordings into one snapshot.
 *
 * Events are the same if they have one name. Objects, functions, frames and stacks are the same if
 * all that is known of them is, so the sum of many runs of one build is little larger than one of
 * them. Tasks stay apart, and each sample keeps its recording, its id and its time. */
#ifndef PD_MODEL_SUM_H
#define PD_MODEL_SUM_H

#include "model/snapshot.h"
#include "model/stacks.h"

/* All zero is empty. */
struct pd_sum {
    struct pd_snapshot *snapshot; /* the result, for the caller to take */
    VEC(size_t) recordings_with;  /* each of its events */
    struct pd_map events, objects, frames;
    struct pd_children branches;
    struct pd_function_index functions;
};

/* The sum keeps nothing of `part`. It has the label, the path and the start of the last one. */
perfdata_error *pd_sum_add(struct pd_sum *sum, const struct pd_snapshot *part);
void pd_sum_free(struct pd_sum *sum);

#endif
