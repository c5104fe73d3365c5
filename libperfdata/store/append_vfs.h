/* Keeps an append from depending on its journal while it runs.
 *
 * SQLite finds a journal by its name. A connection that is still open on a file which has since
 * been replaced takes the journal of the new file for one of its own, and deletes it. So here the
 * journal stays in memory, and so do the few changes to pages that the database already had. New
 * pages go to the end of the file, which is no part of the database until its first page says so.
 * Only the commit, which takes a moment, has a journal on disk. The connection must sync its
 * commits. */
#ifndef PD_STORE_APPEND_VFS_H
#define PD_STORE_APPEND_VFS_H

#include "base/map.h"
#include "base/vec.h"
#include "store/sql.h"

/* All zero is unused. */
struct pd_append_vfs {
    sqlite3_vfs vfs;
    sqlite3_vfs *usual;
    char name[48];
    sqlite3_file *database;
    sqlite3_io_methods methods; /* of that file */
    const sqlite3_io_methods *usual_methods;
    const char *path, *journal_path;

    int64_t old_size; /* of the database; set once the transaction has begun */
    bool committing;  /* set for the commit */
    bool journal_is_open, journal_is_on_disk;
    VEC(uint8_t) journal;
    struct pd_map held; /* pages, by their offset */
    int error;          /* the errno value of a failure to write the journal */
};

/* Registers it under `name`. It must not move until it is unregistered, after its connection is
 * closed. */
perfdata_error *pd_append_vfs_register(struct pd_append_vfs *vfs);
void pd_append_vfs_unregister(struct pd_append_vfs *vfs);

#endif
