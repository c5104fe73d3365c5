/* The file of a database that is being changed. It takes all of the change, or none.
 *
 * A new one is a base/output_file.h. A change to an existing one is staged, and then committed.
 * Writers take turns, but one that waits for its turn holds no lock, and one that has its turn
 * keeps out no reader before its commit. So two that read each other's databases cannot deadlock.
 */
#ifndef PD_STORE_TARGET_H
#define PD_STORE_TARGET_H

#include "base/output_file.h"
#include "store/commit.h"
#include "store/descriptor_vfs.h"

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

/* Leaves `sql` in a transaction. Closing undoes an opening that failed too. */
perfdata_error *pd_target_open(struct pd_target *target);

/* Makes the database no more readable than an input. Fails at once if the commit could not. */
perfdata_error *pd_target_restrict(struct pd_target *target, struct pd_readers readers);

/* Has the commit erase all that is left of deleted rows in the tables that meet an SQL condition on
 * `tbl_name`. That reads those tables whole. */
perfdata_error *pd_target_erase(struct pd_target *target, const char *condition);

perfdata_error *pd_target_commit(struct pd_target *target);

/* After the commit. */
perfdata_error *pd_target_handle(struct pd_target *target, perfdata_db **db);

/* Drops what was not committed. Returns `error`, or one that says more of its cause. */
perfdata_error *pd_target_close(struct pd_target *target, perfdata_error *error);

#endif
