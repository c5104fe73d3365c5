/* The functions of a history: which rows of one run's report are which of another's.
 *
 * Objects are the same if their names in diff/names.h are. One that has a new name
 * is the object that this run lacks and that had its costliest function. */
#ifndef PD_TREND_FUNCTIONS_H
#define PD_TREND_FUNCTIONS_H

#include "analysis/matching.h"
#include "analysis/report.h"
#include "diff/names.h"
#include "trend/state.h"

/* All zero is empty. */
struct pd_trend_functions {
    struct pd_matcher matcher;
    struct pd_object_names objects;
    struct pd_strings names;
    struct pd_map scopes;  /* by the number of an object's name */
    struct pd_map holders; /* by the number of a short name, the last scope that had it */
};

/* Numbers the first `count` rows of a report in `numbered`. The last run comes first. */
perfdata_error *pd_number_rows(struct pd_trend_functions *functions, const struct pd_report *report,
                               size_t count, pd_run_functions *numbered);

/* After pd_settle_names(). The names are copied to the arena. */
perfdata_error *pd_name_series(const struct pd_trend_functions *functions, uint32_t number,
                               struct pd_arena *arena, struct pd_trend_series *series);

void pd_trend_functions_free(struct pd_trend_functions *functions);

#endif
