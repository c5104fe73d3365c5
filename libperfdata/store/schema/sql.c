#include "store/schema/sql.h"

#include "base/stop.h"
#include "store/file/journal.h"

#include <errno.h>
#include <stdarg.h>

perfdata_error *pd_sql_error(sqlite3 *sql)
{
    const char *message = sqlite3_errmsg(sql);
    switch (sqlite3_errcode(sql) & 0xff) {
    case SQLITE_NOMEM:
        return pd_no_memory();
    case SQLITE_FULL:
        return pd_error(PERFDATA_ERROR_SYSTEM, "the disk is full; free some space, or write the "
                                               "database elsewhere");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "the database is damaged (%s); import its recordings again", message);
    case SQLITE_BUSY:
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "another program has locked the database; try again when it is done");
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_IOERR:
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "%s; check the permissions and free space of the database and its folder",
                        message);
    case SQLITE_INTERRUPT:
        return pd_stopped();
    case SQLITE_AUTH:
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "queries are read-only; use a TEMP table, or change a copy with sqlite3");
    default:
        return pd_error(PERFDATA_ERROR_ARGUMENT, "SQL: %s", message);
    }
}

static perfdata_error *prepare(sqlite3 *sql, sqlite3_stmt **statement, const char *format,
                               va_list args)
{
    char *text = sqlite3_vmprintf(format, args);
    TRY_ALLOC(text);
    int status = sqlite3_prepare_v2(sql, text, -1, statement, NULL);
    sqlite3_free(text);
    return status == SQLITE_OK ? NULL : pd_sql_error(sql);
}

perfdata_error *pd_sql_prepare(sqlite3 *sql, sqlite3_stmt **statement, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    perfdata_error *error = prepare(sql, statement, format, args);
    va_end(args);
    return error;
}

perfdata_error *pd_sql_run(sqlite3 *sql, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = sqlite3_vmprintf(format, args);
    va_end(args);
    TRY_ALLOC(text);
    int status = sqlite3_exec(sql, text, NULL, NULL, NULL);
    sqlite3_free(text);
    return status == SQLITE_OK ? NULL : pd_sql_error(sql);
}

static perfdata_error *each(sqlite3 *sql, pd_sql_row_fn *visit, void *context, const char *format,
                            va_list args)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(prepare(sql, &statement, format, args));
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        TRY(visit(context, statement));
    return status == SQLITE_DONE ? NULL : pd_sql_error(sql);
}

perfdata_error *pd_sql_each(sqlite3 *sql, pd_sql_row_fn *visit, void *context, const char *format,
                            ...)
{
    va_list args;
    va_start(args, format);
    perfdata_error *error = each(sql, visit, context, format, args);
    va_end(args);
    return error;
}

static perfdata_error *keep_integer(void *value, sqlite3_stmt *row)
{
    *(int64_t *)value = sqlite3_column_int64(row, 0);
    return NULL;
}

perfdata_error *pd_sql_integer(sqlite3 *sql, int64_t *value, const char *format, ...)
{
    *value = 0;
    va_list args;
    va_start(args, format);
    perfdata_error *error = each(sql, keep_integer, value, format, args);
    va_end(args);
    return error;
}

/* A handle has a lock of its own, which spares SQLite taking one for every value. */
perfdata_error *pd_open_guarded(const char *path, const char *vfs, sqlite3 **sql)
{
    if (sqlite3_open_v2(path, sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs))
        return pd_sql_error(*sql);
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return pd_sql_run(*sql, "PRAGMA cell_size_check = ON");
}

/* SQLite keeps a file locked for as long as any statement on it has rows left. */
perfdata_error *pd_begin_reading(sqlite3 *sql, sqlite3_stmt **reading)
{
    TRY(pd_sql_prepare(sql, reading, "SELECT count(*) FROM main.sqlite_schema"));
    return sqlite3_step(*reading) == SQLITE_ROW ? NULL : pd_sql_error(sql);
}

perfdata_error *pd_open_existing(const char *path, const char *vfs, sqlite3 **sql)
{
    if (access(path, R_OK))
        return pd_system_error(errno, "cannot read %s", path);
    /* Anything but an absolute path could be taken for a URI. */
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute)
        return pd_system_error(errno, "cannot open %s", path);
    /* Readers too ask for write access, which SQLite needs to undo a change that was killed. It
     * does without where the file allows none. */
    perfdata_error *error = pd_open_guarded(absolute, vfs, sql);
    if (error)
        sqlite3_close(TAKE(*sql));
    else
        pd_journal_recover(*sql);
    return error;
}
