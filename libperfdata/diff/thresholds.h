/* The options that say which changes count, in a diff and in a trend. */
#ifndef PD_DIFF_THRESHOLDS_H
#define PD_DIFF_THRESHOLDS_H

#include "base/base.h"

#include <math.h>

/* Checks them, and makes 0 the default and a negative threshold 0. */
static inline perfdata_error *pd_settle_thresholds(double *min_change, double *min_impact,
                                                   double *alpha)
{
    if (!(*alpha >= 0 && *alpha < 0.5))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "alpha must lie between 0 and 0.5, as 0.01 does");
    if (!isfinite(*min_change + *min_impact))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the thresholds must be finite");
    *min_change = *min_change == 0 ? 0.05 : fmax(*min_change, 0);
    *min_impact = *min_impact == 0 ? 0.005 : fmax(*min_impact, 0);
    *alpha = *alpha == 0 ? 0.01 : *alpha;
    return NULL;
}

#endif
