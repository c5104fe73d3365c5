/* Puts one event's samples from every run on one merged profile, applies the function patterns, and
 * refuses sides whose comparison would mean nothing. */
#pragma once

#include "diff/state.h"

perfdata_error *pd_diff_collect(perfdata_diff *diff, struct pd_comparison *comparison);
