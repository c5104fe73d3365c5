/* The runs of a diff, before any sample is read. Add them, with notes on what makes one less
 * trustworthy. Then find which are pairs, and in the end name the sides. */
#pragma once

#include "diff/state.h"

/* Adds the recordings of these databases that the options choose for a side. */
perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count);

/* If the runs are pairs, it puts the head's in the order of their partners, and says so in the
 * result. */
perfdata_error *pd_pair_runs(perfdata_diff *diff);

/* The diff's filter, with the side's own time range and condition. */
perfdata_error *pd_side_filter(perfdata_diff *diff, enum pd_side side,
                               struct perfdata_filter *filter);

/* What to multiply a run's costs by, so that time ranges of different lengths can be compared. */
perfdata_error *pd_window_scale(perfdata_diff *diff, const struct pd_run *run, double *scale);

/* Sets the result's names of the sides. */
perfdata_error *pd_name_sides(perfdata_diff *diff);
