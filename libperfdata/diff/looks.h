/* Looking at runs while more are being added. Each look is another chance of a false alarm, so
 * alpha is spent over them. */
#ifndef PD_DIFF_LOOKS_H
#define PD_DIFF_LOOKS_H

#include "diff/tests.h"

/* The part of alpha that this look may spend, with so many runs a side. */
double pd_look_share(enum perfdata_diff_look look, size_t runs);

/* Whether the runs may end at this look. */
bool pd_may_stop(enum perfdata_diff_look look, size_t runs);

/* The change that is furthest from being ruled out as a regression, at the level `alpha`; NULL if
 * all are. */
const struct perfdata_diff_change *pd_find_doubt(const struct pd_comparison *comparison,
                                                 const struct pd_tests *tests, double alpha);

#endif
