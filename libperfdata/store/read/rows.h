/* The public cursor over rows. Those of a statement are stepped as they are read; those that were
 * computed in C are all added first, and kept in memory. */
#pragma once

#include "store/read/handle.h"

/* With the lock held. The statement is finalized on failure. */
perfdata_error *pd_rows_wrap(perfdata_db *db, sqlite3_stmt *statement, perfdata_rows **rows);

/* Whether their statement only reads: it makes no temporary table, and begins no transaction. */
bool pd_rows_only_read(const perfdata_rows *rows);

/* Makes empty rows with these columns. */
perfdata_error *pd_rows_new(perfdata_db *db, const char *const *names, size_t count,
                            perfdata_rows **rows);

/* Copies one value for each column into a new last row. */
perfdata_error *pd_rows_add(perfdata_rows *rows, const struct pd_value *values);

perfdata_error *pd_rows_warn(perfdata_rows *rows, const char *warning);

static inline void pd_rows_cleanup(perfdata_rows **rows)
{
    perfdata_rows_free(*rows);
}
