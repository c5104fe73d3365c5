/* Which changes of a finished diff deserve a row, and in what order. */
#pragma once

#include "diff/state.h"

/* The rows are in this order. */
enum pd_change_kind {
    PD_CHANGE_REGRESSION,
    PD_CHANGE_IMPROVEMENT,
    PD_CHANGE_LAYOUT,
    PD_CHANGE_OUTWEIGHED,
    PD_CHANGE_MOVED,
    PD_CHANGE_NEW,
    PD_CHANGE_VANISHED,
    PD_CHANGE_OTHER,
    PD_CHANGE_KINDS,
};

extern const char *const pd_change_kind_names[PD_CHANGE_KINDS];

enum pd_change_kind pd_change_kind(const struct perfdata_diff_change *change);

typedef VEC(const struct perfdata_diff_change *) pd_change_list;

/* Sets an empty list to the total and at most `limit` changes of each kind, and counts those that
 * found no room. */
perfdata_error *pd_choose_rows(const struct perfdata_diff_event *event, size_t limit,
                               pd_change_list *rows, size_t *left_out);

/* Sets an empty list to the changes that are a part of `whole`, one for each function. Those of its
 * own event come last. */
perfdata_error *pd_find_parts_of(const struct perfdata_diff_result *result,
                                 const struct perfdata_diff_change *whole, pd_change_list *parts);
