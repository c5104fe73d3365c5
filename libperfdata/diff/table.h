/* The table of one event's changes: which get a row, and how that reads. */
#ifndef PD_DIFF_TABLE_H
#define PD_DIFF_TABLE_H

#include "base/vec.h"
#include "diff/markup.h"

/* The rows are in this order. */
enum pd_row_kind {
    PD_ROW_REGRESSION,
    PD_ROW_IMPROVEMENT,
    PD_ROW_LAYOUT,
    PD_ROW_OUTWEIGHED,
    PD_ROW_MOVED,
    PD_ROW_NEW,
    PD_ROW_VANISHED,
    PD_ROW_OTHER,
    PD_ROW_KINDS,
};

extern const char *const pd_row_kind_names[PD_ROW_KINDS];

enum pd_row_kind pd_row_kind(const struct perfdata_diff_change *change);

typedef VEC(const struct perfdata_diff_change *) pd_change_list;

/* Sets an empty list to the changes that are a part of `whole`, one for each function. */
perfdata_error *pd_find_parts_of(const struct perfdata_diff_event *event,
                                 const struct perfdata_diff_change *whole, pd_change_list *parts);

/* Sets an empty list to the total and at most `limit` changes of each kind, and counts those that
 * found no room. */
perfdata_error *pd_choose_rows(const struct perfdata_diff_event *event, size_t limit,
                               pd_change_list *rows, size_t *left_out);

/* Such as "parse with callees in app". */
void pd_put_subject(const struct pd_markup *markup, const struct perfdata_diff_change *change);

perfdata_error *pd_put_changes(const struct pd_markup *markup,
                               const struct perfdata_diff_event *event, const pd_change_list *rows);

#endif
