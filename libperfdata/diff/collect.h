/* Reads the samples of every run into the comparisons that it serves for: its stacks go on the
 * comparison's merged tree, with their costs, lines and code. One run is in memory at a time. */
#pragma once

#include "diff/state.h"

perfdata_error *pd_diff_collect(perfdata_diff *diff);
