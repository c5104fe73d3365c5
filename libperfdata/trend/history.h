/* Reading a history: which runs there are, and what each function cost in each. */
#pragma once

#include "trend/state.h"

/* Fills in the runs that the filter chooses, in order. */
perfdata_error *pd_find_runs(perfdata_trend *trend, perfdata_db *db,
                             const struct perfdata_filter *filter);

/* Fills in the series of the filter's event, and drops the runs that it cannot be applied to. */
perfdata_error *pd_read_history(perfdata_trend *trend, perfdata_db *db,
                                const struct perfdata_filter *filter);
