/* The stack functions as an extension that sqlite3 or any program with SQLite can load.
 *
 * It is built from the parts of the library that read snapshots, compiled again with PD_EXTENSION
 * so that they call the SQLite of that program, on its connection. */
#define PD_EXTENSION 1
#include "store/read/stack_sql.h"
#include "store/upgrade.h"

#include <perfdata/error.h>

SQLITE_EXTENSION_INIT1

int sqlite3_perfdata_init(sqlite3 *sql, char **message, const sqlite3_api_routines *api);

static void free_handle(void *handle)
{
    perfdata_db *db = handle;
    if (db->is_copy)
        sqlite3_close(db->sql);
    pd_handle_free(db);
}

static void give_version(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count, (void)arguments;
    sqlite3_result_text(context, perfdata_version(), -1, SQLITE_STATIC);
}

static perfdata_error *check_format(perfdata_db *db)
{
    sqlite3 *copy = NULL;
    TRY(pd_upgraded_copy(db->sql, db->path, (struct pd_progress_hook){0}, &copy));
    db->is_copy = copy;
    db->sql = copy ?: db->sql;
    PD_TAKE_TURN(db);
    return NULL;
}

/* perfdata_version() owns the handle, which SQLite so frees with the connection. A second loading
 * would free it under the other functions, and has nothing to add. */
static perfdata_error *attach(sqlite3 *sql)
{
    AUTO_FINALIZE sqlite3_stmt *probe = NULL;
    if (!sqlite3_prepare_v2(sql, "SELECT perfdata_version()", -1, &probe, NULL))
        return NULL;
    const char *path = sqlite3_db_filename(sql, "main");
    perfdata_db *db = NULL;
    TRY(pd_handle_new(sql, path && *path ? path : "the connection's main database", &db));
    db->is_guest = true;
    perfdata_error *error = check_format(db);
    if (error) {
        free_handle(db);
        return error;
    }
    if (sqlite3_create_function_v2(sql, "perfdata_version", 0, SQLITE_UTF8, db, give_version, NULL,
                                   NULL, free_handle))
        return pd_sql_error(sql);
    return pd_stack_sql_register(db, sql);
}

int sqlite3_perfdata_init(sqlite3 *sql, char **message, const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api)
    perfdata_error *error = attach(sql);
    if (!error)
        return SQLITE_OK;
    *message = sqlite3_mprintf("%s", perfdata_error_message(error));
    perfdata_error_free(error);
    return SQLITE_ERROR;
}
