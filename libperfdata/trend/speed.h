/* How fast the machine was in each run, as the run's functions show it together.
 *
 * A function's costs say so by how far they lie from its fitted level. The functions are weighted
 * by how well each agrees with the others, so one whose code changed counts for little. A function
 * is adjusted by what the others say, and never by itself. The time is linear in runs times
 * functions.
 */
#pragma once

#include "trend/state.h"

/* Set the first member and zero the rest. */
struct pd_speeds {
    const perfdata_trend *trend;

    double *residuals; /* by series and run: the logarithm of a cost over its level */
    double *weights;   /* by series; that of the total stands for a machine that never changes */
    double *sums;      /* by run, of the weighted residuals */
    double weight;     /* of all */
};

/* From the series' costs and their `fitted` levels. It may be called again. */
perfdata_error *pd_speeds_fit(struct pd_speeds *speeds);

/* Sets the series' `adjusted` to its costs on the machine at its usual speed. */
void pd_speeds_adjust(const struct pd_speeds *speeds, struct pd_trend_series *series);

void pd_speeds_free(struct pd_speeds *speeds);
