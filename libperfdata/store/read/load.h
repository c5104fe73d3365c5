/* Snapshots of a database's recordings, which the caller releases. An outline has no stacks or
 * samples, and is quick. A column, such as a tracepoint's field, is read with SQL when it is first
 * asked for, in about a microsecond a sample, and then lives as long as its snapshot. */
#pragma once

#include "store/read/handle.h"
#include "store/schema/choice.h"

/* Only the description, the events and the objects, which is quick. */
perfdata_error *pd_load_outline(perfdata_db *db, int64_t recording_id,
                                const struct pd_snapshot **snapshot);

/* All of it. The handle keeps the last few, so questions about one recording share one snapshot. */
perfdata_error *pd_load_snapshot(perfdata_db *db, int64_t recording_id, struct pd_stop stop,
                                 const struct pd_snapshot **snapshot);

struct pd_column_source {
    perfdata_db *db;
    const struct pd_snapshot *snapshot;
    const pd_recording_ids *recordings; /* that it was made from */
    struct pd_stop stop;
};

/* By a sample's id: an SQL expression on the view `samples`, in which ?2 is `parameter`. */
perfdata_error *pd_load_column(const struct pd_column_source *source, const char *expression,
                               const char *parameter, const struct pd_column **column);

/* By a sample's id, the member that it is due to and its type, where they are known. */
perfdata_error *pd_load_members(const struct pd_column_source *source,
                                const struct pd_column **members, const struct pd_column **types);

/* For pd_symbol_of(). */
perfdata_error *pd_load_symbols(const struct pd_column_source *source,
                                const struct pd_column **column);

/* The name in the symbol table of what holds a frame's code, or NULL. */
const char *pd_symbol_of(const struct pd_column *symbols, const struct pd_profile *profile,
                         const struct pd_frame *frame);
