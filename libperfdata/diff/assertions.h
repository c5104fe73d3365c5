/* A user's conditions in SQL, over a database in memory that holds both sides. */
#ifndef PD_DIFF_ASSERTIONS_H
#define PD_DIFF_ASSERTIONS_H

#include "diff/state.h"

perfdata_error *pd_diff_assert(perfdata_diff *diff);

#endif
