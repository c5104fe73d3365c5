/* Tests the total and every cost large enough to matter, gives each a verdict, and says by which
 * callers and on which lines each regression happened. It runs once for each event. */
#pragma once

#include "diff/state.h"

/* Completes the comparison's `event`. */
perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison);
