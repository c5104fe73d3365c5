/* Finds the steps and the creep of every series of a trend, and relates those of the functions to
 * each other and to those of the total.
 *
 * Each function's costs are divided by the machine's speed (speed.h), as far as they follow it
 * from run to run. They are transformed so that their noise is the same at any level, and cut
 * into segments (segments.h). A large jump between segments is a step. Slopes and smaller jumps
 * in one direction add up to creep. The measures share alpha equally. Of a measure's part the
 * total gets 30%, self costs 60% by their size, and costs with callees 10%. */
#pragma once

#include "trend/state.h"

/* Fills in the series' fits, and the changes in the order in which they began. */
perfdata_error *pd_find_changes(perfdata_trend *trend, struct pd_stop stop);
