/* Puts one event's samples from every run on one joint profile, applies the function patterns, and
 * refuses sides whose comparison would mean nothing. */
#ifndef PD_DIFF_COLLECT_H
#define PD_DIFF_COLLECT_H

#include "diff/state.h"

perfdata_error *pd_diff_collect(perfdata_diff *diff, struct pd_comparison *comparison);

#endif
