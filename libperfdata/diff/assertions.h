/* A user's conditions in SQL. Once all events are judged, the costs of both sides are put in a
 * database in memory, and each condition runs there. */
#pragma once

#include "diff/state.h"

perfdata_error *pd_diff_assert(perfdata_diff *diff);
