#include "store/schema.h"

#include "base/embed.h"
#include "store/wait.h"

#include <errno.h>

enum {
    APPLICATION_ID = 0x70657266, /* "perf" */
    FORMAT_VERSION = 1,
};

EMBED_TEXT(pd_schema_sql, "store/schema.sql");

perfdata_error *pd_schema_stamp(sqlite3 *sql)
{
    return pd_sql_run(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                      FORMAT_VERSION);
}

perfdata_error *pd_schema_create(sqlite3 *sql)
{
    TRY(pd_schema_stamp(sql));
    return pd_sql_run(sql, "%s", pd_schema_sql);
}

static int wait_to_read(void *sql, int earlier_tries)
{
    static _Thread_local struct pd_wait wait;
    if (!earlier_tries)
        wait = (struct pd_wait){0};
    return pd_wait_more(&wait, sqlite3_db_filename(sql, "main"));
}

perfdata_error *pd_schema_open(const char *path, const char *append_vfs, sqlite3 **sql)
{
    if (access(path, append_vfs ? R_OK | W_OK : R_OK))
        return pd_system_error(errno, "cannot %s %s", append_vfs ? "write to" : "read", path);
    /* Anything but an absolute path could be taken for a URI. */
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute)
        return pd_system_error(errno, "cannot open %s", path);
    /* Readers too ask for write access, which SQLite needs to undo an append that was killed. It
     * does without where the file allows none. */
    if (sqlite3_open_v2(absolute, sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, append_vfs)) {
        perfdata_error *error = pd_sql_error(*sql);
        sqlite3_close(TAKE(*sql));
        return error;
    }
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_busy_handler(*sql, append_vfs ? NULL : wait_to_read, *sql);
    return NULL;
}

/* Statements begin at the start of a line, and end with the only semicolon at the end of one. */
static perfdata_error *check_statements(sqlite3 *sql, const char *path)
{
    AUTO_FINALIZE sqlite3_stmt *find = NULL;
    TRY(pd_sql_prepare(sql, &find, "SELECT 1 FROM sqlite_schema WHERE sql = ?"));
    for (const char *at = pd_schema_sql; (at = strstr(at, "\nCREATE "));) {
        const char *start = at + 1;
        at = strstr(start, ";\n");
        sqlite3_bind_text(find, 1, start, (int)(at - start), SQLITE_STATIC);
        int status = sqlite3_step(find);
        if (status == SQLITE_DONE) {
            const char *name = strchr(start + strlen("CREATE "), ' ') + 1;
            return pd_error(PERFDATA_ERROR_FORMAT,
                            "%s is damaged: %.*s is missing or was altered; import its recordings "
                            "again",
                            path, (int)strcspn(name, " "), name);
        }
        if (status != SQLITE_ROW)
            return pd_sql_error(sql);
        sqlite3_reset(find);
    }
    return NULL;
}

perfdata_error *pd_schema_check(sqlite3 *sql, const char *path)
{
    int64_t application, version;
    TRY(pd_sql_run(sql, "PRAGMA cell_size_check = ON"));
    TRY(pd_sql_integer(sql, &application, "PRAGMA application_id"));
    TRY(pd_sql_integer(sql, &version, "PRAGMA user_version"));
    int64_t was_dumped = 0;
    if (!application && !version)
        TRY(pd_sql_integer(sql, &was_dumped,
                           "SELECT count(*) FROM sqlite_schema WHERE name = '_ranges'"));
    if (!was_dumped && (application != APPLICATION_ID || version < 1))
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s is an SQLite database, but not one of perfdata's; make one with "
                        "`perfdata import`",
                        path);
    if (version > FORMAT_VERSION)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s has format version %lld, newer than version %d that perfdata %s reads; "
                        "upgrade perfdata",
                        path, (long long)version, FORMAT_VERSION, PACKAGE_VERSION);
    return check_statements(sql, path);
}
