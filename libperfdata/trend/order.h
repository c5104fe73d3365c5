/* The order of a history's runs: by their dates, or by a tag whose values are numbers, versions or
 * dates. Where the values can be read in several ways, the runs' dates decide. Values that have no
 * order, such as commit hashes, come in the order of their first runs. */
#pragma once

#include "trend/state.h"

/* Sorts the runs, and may add a note. */
perfdata_error *pd_order_runs(perfdata_trend *trend);
