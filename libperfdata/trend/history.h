/* Reads a database's runs, puts them in order, and makes a series of each cost that can matter. */
#ifndef PD_TREND_HISTORY_H
#define PD_TREND_HISTORY_H

#include "trend/state.h"

perfdata_error *pd_read_history(perfdata_trend *trend, perfdata_db *db,
                                const struct perfdata_filter *filter);

#endif
