/* Cutting a noisy series into level and sloping segments.
 *
 * The cuts minimise the squared error plus a penalty for each cut and each slope, which follow from
 * alpha. At most about 80 places are kept where the current segment may have begun, so the time is
 * linear. */
#pragma once

#include "base/vec.h"

enum { PD_SHORTEST_SEGMENT = 3, PD_FEWEST_RUNS = 2 * PD_SHORTEST_SEGMENT };

struct pd_segment_fit {
    size_t first, end;
    size_t earliest, latest; /* where it may as well begin */
    double start, finish;    /* the fit at its first and its last value */
    bool jumps;              /* its start clearly differs from the finish of the one before */
};
typedef VEC(struct pd_segment_fit) pd_segment_fits;

struct pd_sequence {
    const double *values; /* whose noise does not depend on their level */
    const bool *may_begin;
    size_t count; /* at least twice the shortest segment */
    double least_variance;
    /* All values have the same noise. The total has the machine's slow spells, and a cost that is
     * absent has none. */
    bool is_uniform;
};

/* The variance of one value, from which changes of level and outliers are kept out. Values that are
 * zero beside another zero do not count. */
perfdata_error *pd_sequence_variance(const struct pd_sequence *sequence, double *variance);

/* Fills an empty list. Pure noise gives more than one level segment with a chance of about `alpha`.
 */
perfdata_error *pd_fit_segments(const struct pd_sequence *sequence, double alpha,
                                pd_segment_fits *fits);
