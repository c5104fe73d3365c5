/* Finds the steps and the creep of every series of a trend, and relates those of the functions to
 * each other and to those of the total. doc/trend.md explains the method. */
#pragma once

#include "trend/state.h"

/* Fills in the series' fits, and the changes in the order in which they began. */
perfdata_error *pd_find_changes(perfdata_trend *trend, struct pd_stop stop);
