/* SQLite's calls, in the library's error convention. */
#ifndef PD_STORE_SQL_H
#define PD_STORE_SQL_H

#include "base/base.h"

#include <sqlite3.h>

#define AUTO_FINALIZE AUTO(pd_sql_finalize)

static inline void pd_sql_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

/* The connection's last failure. */
NEVER_NULL perfdata_error *pd_sql_error(sqlite3 *sql);

/* These format their text as sqlite3_mprintf() does: %Q quotes a value and %w escapes a name. */
perfdata_error *pd_sql_run(sqlite3 *sql, const char *format, ...);
perfdata_error *pd_sql_prepare(sqlite3 *sql, sqlite3_stmt **statement, const char *format, ...);
/* The one value that a statement yields, or 0. */
perfdata_error *pd_sql_integer(sqlite3 *sql, int64_t *value, const char *format, ...);

/* Calls `visit` for each row of a statement, until one fails. */
typedef perfdata_error *pd_sql_row_fn(void *context, sqlite3_stmt *row);
perfdata_error *pd_sql_each(sqlite3 *sql, pd_sql_row_fn *visit, void *context, const char *format,
                            ...);

static inline const char *pd_sql_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

#endif
