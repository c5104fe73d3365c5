/* A first, quick look at every run: it finds the events to compare and the objects of each side,
 * and notes what makes a run less trustworthy. */
#ifndef PD_DIFF_SURVEY_H
#define PD_DIFF_SURVEY_H

#include "diff/state.h"

/* Adds the recordings of these databases that the options choose for a side. */
perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count);

/* Makes a comparison for each event, with only its name and unit. */
perfdata_error *pd_diff_survey(perfdata_diff *diff);

#endif
