/* The columns of a snapshot: values that few questions need, such as a tracepoint's field.
 *
 * One is read with SQL when it is first asked for, in about a microsecond a sample, and then lives
 * as long as the snapshot. */
#ifndef PD_STORE_COLUMNS_H
#define PD_STORE_COLUMNS_H

#include "store/choice.h"

struct pd_column_source {
    perfdata_db *db;
    const struct pd_snapshot *snapshot;
    const pd_recording_ids *recordings; /* that it was made from */
    struct pd_stop stop;
};

/* By a sample's id: an SQL expression on the view `samples`, in which ?2 is `parameter`. */
perfdata_error *pd_load_column(const struct pd_column_source *source, const char *expression,
                               const char *parameter, const struct pd_column **column);

/* For pd_symbol_of(). */
perfdata_error *pd_load_symbols(const struct pd_column_source *source,
                                const struct pd_column **column);

/* The name in the symbol table of what holds a frame's code, or NULL. */
const char *pd_symbol_of(const struct pd_column *symbols, const struct pd_profile *profile,
                         const struct pd_frame *frame);

#endif
