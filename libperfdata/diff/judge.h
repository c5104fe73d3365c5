/* Tests the total and every cost large enough to matter, and gives each a verdict. */
#ifndef PD_DIFF_JUDGE_H
#define PD_DIFF_JUDGE_H

#include "diff/state.h"

/* Completes the comparison's `event`. */
perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison);

#endif
