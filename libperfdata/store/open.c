#include "store/open.h"

#include "store/journal.h"

#include <errno.h>

/* A handle has a lock of its own, which spares SQLite taking one for every value. */
static perfdata_error *open_guarded(const char *path, const char *vfs, sqlite3 **sql)
{
    if (sqlite3_open_v2(path, sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs))
        return pd_sql_error(*sql);
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return pd_sql_run(*sql, "PRAGMA cell_size_check = ON");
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
    perfdata_error *error = open_guarded(absolute, vfs, sql);
    if (error)
        sqlite3_close(TAKE(*sql));
    else
        pd_journal_recover(*sql);
    return error;
}

perfdata_error *pd_open_temporary(sqlite3 **sql)
{
    return open_guarded("", NULL, sql);
}
