/* Adding up recordings into one snapshot.
 *
 * Events are the same if they have one name. The caller says which functions are. Objects, frames
 * and stacks are the same if all that is known of them is, so the sum of many runs of one build is
 * little larger than one of them. Tasks stay apart, and each sample keeps its recording, its id and
 * its time. */
#pragma once

#include "model/profile.h"
#include "model/snapshot.h"

/* All zero is empty. */
struct pd_sum {
    struct pd_snapshot *snapshot;   /* the result, for the caller to take */
    VEC(size_t) recordings_with;    /* each of its events */
    VEC(uint32_t) function_numbers; /* the caller's, for each of its functions */
    struct pd_map events, objects, functions, frames;
    struct pd_children branches;
};

/* The sum keeps nothing of `part`. It has the label, the path and the start of the last one.
 * `function_numbers` has the caller's number for each of the part's functions. */
perfdata_error *pd_sum_add(struct pd_sum *sum, const struct pd_snapshot *part,
                           const uint32_t *function_numbers);

/* Gives the functions their last names, and joins those that then have one. `rename` gets each with
 * the caller's number, and may set a short name to NULL to have it made. */
typedef perfdata_error *pd_rename_fn(void *context, uint32_t number, struct pd_function *function);
perfdata_error *pd_sum_finish(struct pd_sum *sum, pd_rename_fn *rename, void *context);

void pd_sum_free(struct pd_sum *sum);
