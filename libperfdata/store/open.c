#include "store/open.h"

#include "store/journal.h"

#include <errno.h>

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
