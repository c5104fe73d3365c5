/* One change to a database, made whole or not at all: an import, new names, an edit. Begin it,
 * write through its store, and end it. A new database is a base/output_file.h; a change to an
 * existing one is staged, and then committed.
 *
 * Writers take turns, but one that waits for its turn holds no lock, and one that has its turn
 * keeps out no reader before its commit. So two that read each other's databases cannot deadlock.
 */
#pragma once

#include "base/output_file.h"
#include "store/file/commit.h"
#include "store/file/descriptor_vfs.h"
#include "store/upgrade.h"
#include "store/write/store.h"

#include <perfdata/import.h>

/* Set the first members and zero the rest. */
struct pd_target {
    const char *path; /* NULL for a temporary database */
    enum perfdata_existing existing;
    bool must_exist;
    bool may_use_threads;
    struct pd_lock_wait wait;

    sqlite3 *sql;
    bool is_new;               /* and so has no tables yet */
    struct pd_readers readers; /* of all that it is made from */
    int folder_lock;

    /* Of a new one, which nobody else sees. */
    struct pd_descriptor_vfs *vfs;
    struct pd_output_file file;
    int scratch_fd; /* in the place of that, if it is temporary; else -1 */

    /* Of an existing one. */
    struct pd_staging staging;
    struct pd_commit commit;
};

/* Makes the database no more readable than an input. Fails at once if the commit could not. */
perfdata_error *pd_target_restrict(struct pd_target *target, struct pd_readers readers);

/* Has the commit erase all that is left of deleted rows in the tables that meet an SQL condition on
 * `tbl_name`. That reads those tables whole. */
perfdata_error *pd_target_erase(struct pd_target *target, const char *condition);

/* Set the first members, and those of the target but its `wait`. Zero the rest. */
struct pd_change {
    struct pd_target target;
    perfdata_progress_fn *progress; /* the caller's, or NULL */
    void *context;
    const char *subject; /* the path that its progress is told of */
    unsigned jobs;       /* threads for the work; 0 or 1 starts none */

    struct pd_store store;
};

/* Opens or creates the database, and upgrades it. */
perfdata_error *pd_change_begin(struct pd_change *change);

/* The same for one that must exist. */
perfdata_error *pd_change_begin_existing(struct pd_change *change, const char *path);

/* For a long step that has no progress to tell of, but can be cancelled. */
struct pd_progress_hook pd_change_hook(struct pd_change *change);

/* To be called whatever came of beginning. Commits, unless there is an `error`, which it then
 * returns. If `db` is not NULL it gets a handle to the result. */
perfdata_error *pd_change_end(struct pd_change *change, perfdata_error *error, perfdata_db **db);
