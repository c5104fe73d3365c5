/* SQLite's calls in the library's error convention, and opening someone else's file so that nothing
 * in it can run but views. */
#pragma once

#include "base/text.h"
#include "model/value.h"

/* The loadable extension must call the SQLite of the program that loads it. */
#ifdef PD_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#define AUTO_FINALIZE AUTO(pd_sql_finalize)

static inline void pd_sql_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static inline void pd_sql_close(sqlite3 **sql)
{
    sqlite3_close(*sql);
}

/* Whether its file was removed or renamed, or another has its name. */
static inline bool pd_was_replaced(sqlite3 *sql)
{
    int moved = 0;
    sqlite3_file_control(sql, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

/* Opens a file so that nothing in it can run but views. The path "" is an empty database that ends
 * with its connection. The caller closes that even on failure. */
perfdata_error *pd_open_guarded(const char *path, const char *vfs, sqlite3 **sql);

/* Keeps other programs from changing the file until `reading` is finalized. */
perfdata_error *pd_begin_reading(sqlite3 *sql, sqlite3_stmt **reading);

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

/* Text and bytes last until the next row. */
static inline perfdata_error *pd_sql_value(sqlite3_stmt *row, int column, struct pd_value *value)
{
    sqlite3_value *cell = sqlite3_column_value(row, column);
    switch (sqlite3_value_type(cell)) {
    case SQLITE_INTEGER:
        *value = pd_integer(sqlite3_value_int64(cell));
        return NULL;
    case SQLITE_FLOAT:
        *value = pd_real(sqlite3_value_double(cell));
        return NULL;
    case SQLITE_TEXT:
        *value = pd_string((const char *)sqlite3_value_text(cell));
        return value->text ? NULL : pd_no_memory();
    case SQLITE_BLOB:
        *value = pd_blob(sqlite3_value_blob(cell), 0);
        value->size = value->bytes ? sqlite3_value_bytes(cell) : 0;
        return NULL;
    default:
        *value = (struct pd_value){0};
        return NULL;
    }
}

/* Text and bytes must last until the statement is reset. */
static inline void pd_sql_bind(sqlite3_stmt *statement, int place, struct pd_value value)
{
    if (value.type == PD_INTEGER)
        sqlite3_bind_int64(statement, place, value.integer);
    else if (value.type == PD_REAL)
        sqlite3_bind_double(statement, place, value.real);
    else if (value.type == PD_TEXT)
        sqlite3_bind_text(statement, place, value.text, -1, SQLITE_STATIC);
    else if (value.type == PD_BLOB)
        sqlite3_bind_blob(statement, place, value.bytes, (int)value.size, SQLITE_STATIC);
    else
        sqlite3_bind_null(statement, place);
}

static inline const char *pd_sql_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

/* `vfs` may be NULL. The connection does not wait for locks until it is given a busy handler. */
perfdata_error *pd_open_existing(const char *path, const char *vfs, sqlite3 **sql);
