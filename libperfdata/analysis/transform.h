/* A shared profile as a filter shows it. Stacks keep their numbers, so the samples need no change.
 * Only the arrays that a transform changes are copied. */
#ifndef PD_ANALYSIS_TRANSFORM_H
#define PD_ANALYSIS_TRANSFORM_H

#include "model/profile.h"

#include <perfdata/filter.h>

/* All zero is empty. */
struct pd_transformed {
    struct pd_profile profile; /* borrows all that it does not own */
    bool owns_frames, owns_stacks;
    bool *kept_stacks; /* NULL keeps all */
};

/* Applies the filter's `no_inline`, `below` and `objects`. `shared` must outlive the result, which
 * the caller frees even on failure. */
perfdata_error *pd_transform(const struct pd_profile *shared, const struct perfdata_filter *filter,
                             struct pd_transformed *result);
void pd_transformed_free(struct pd_transformed *transformed);

#endif
