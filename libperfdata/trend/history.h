/* Reads a database's runs, puts them in order, and makes a series of each cost that can matter. */
#pragma once

#include "trend/state.h"

perfdata_error *pd_read_history(perfdata_trend *trend, perfdata_db *db,
                                const struct perfdata_filter *filter);
