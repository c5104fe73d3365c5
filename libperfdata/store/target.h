/* The file of a database that is being changed. It takes all of the change, or none.
 *
 * A new one is written without a name and linked into place once it is on disk, so that not even
 * kill -9 leaves anything behind. A change to an existing one, or an append for short, is one
 * transaction of SQLite's. */
#ifndef PD_STORE_TARGET_H
#define PD_STORE_TARGET_H

#include "store/append_vfs.h"
#include "store/descriptor_vfs.h"

#include <perfdata/import.h>
#include <sys/stat.h>

/* Set the first members and zero the rest. */
struct pd_target {
    const char *path; /* NULL for a temporary database */
    enum perfdata_existing existing;
    bool must_exist;
    bool may_use_threads;
    perfdata_error *(*waiting)(void *context); /* called while another program holds the lock */
    void *context;

    sqlite3 *sql;
    bool is_new;                   /* and so has no tables yet */
    struct pd_descriptor_vfs *vfs; /* of a new file, which nobody else sees; else NULL */
    struct pd_append_vfs append_vfs;
    int fd; /* of a new file, or -1 */
    int folder_lock;
    char *resolved;     /* `path`, past any symbolic link */
    char *temporary;    /* a name that the new file has for now */
    mode_t permissions; /* the most that the recordings allow */
    gid_t group;        /* whom their group permissions are for */
    mode_t former_mode; /* of a database that an append made more private, else 0 */
};

/* Leaves `sql` in a transaction. Closing undoes an opening that failed too. */
perfdata_error *pd_target_open(struct pd_target *target);

/* Makes the database no more readable than this recording. */
perfdata_error *pd_target_restrict(struct pd_target *target, const struct stat *recording);

/* `db` may be NULL. */
perfdata_error *pd_target_commit(struct pd_target *target, perfdata_db **db);

/* Rolls back what was not committed. Returns `error`, or one that says more of its cause. */
perfdata_error *pd_target_close(struct pd_target *target, perfdata_error *error);

#endif
