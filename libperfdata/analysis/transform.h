/* A shared profile as a filter shows it.
 *
 * The members that leave out samples look at a stack as it was recorded, but for `no_infer`,
 * `no_inline` and `split_unnamed`. Then come `below`, hiding, merging and folding, in that order.
 */
#pragma once

#include "analysis/edited_profile.h"

#include <perfdata/filter.h>

/* All zero is empty. */
struct pd_transformed {
    struct pd_edited_profile edited;
    bool *kept_stacks;  /* by their numbers before `new_stacks`; NULL keeps all */
    const char *advice; /* on the first pattern that matched nothing, or NULL */
};

/* `shared` must outlive the result, which the caller frees even on failure. */
perfdata_error *pd_transform(const struct pd_profile *shared, const struct perfdata_filter *filter,
                             struct pd_transformed *result);
void pd_transformed_free(struct pd_transformed *transformed);

/* Marks the functions that a pattern names, or that those were merged into. It is an error if there
 * are none. The caller frees the array, even then. */
perfdata_error *pd_require_functions(const struct pd_transformed *transformed, const char *pattern,
                                     bool **marks);
