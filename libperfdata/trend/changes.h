/* Finds the steps and the creep of every series, and relates the functions' to the total's. */
#ifndef PD_TREND_CHANGES_H
#define PD_TREND_CHANGES_H

#include "trend/state.h"

/* Fills in the series' fits, and the changes in the order in which they began. */
perfdata_error *pd_find_changes(perfdata_trend *trend, perfdata_stop_fn *stop, void *context);

#endif
