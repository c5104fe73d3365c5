/* Lets SQLite write a database, with no journal and no locks, to a file that has no name yet. Open
 * it on a descriptor, and finish it before the file is published. */
#pragma once

#include "base/pool.h"
#include "store/schema/sql.h"

#include <stdatomic.h>

struct pd_descriptor_vfs {
    sqlite3_vfs vfs, *usual;
    char name[32];
    int fd;
    atomic_int error; /* the errno value of the first failure */

    struct pd_pool *syncer; /* may be NULL */
    struct pd_serial_queue queue;
    struct pd_job job;
    atomic_bool is_syncing;
    uint64_t unsynced;
};

/* The descriptor stays the caller's, and `syncs_early` gives it a thread that syncs as it grows.
 * Even on failure the caller closes `*sql`, and then frees `*vfs`. */
perfdata_error *pd_descriptor_vfs_open(int fd, bool syncs_early, struct pd_descriptor_vfs **vfs,
                                       sqlite3 **sql);

/* Ends that thread. Returns false, with `error` set, if any write or sync failed. */
bool pd_descriptor_vfs_finish(struct pd_descriptor_vfs *vfs);

void pd_descriptor_vfs_free(struct pd_descriptor_vfs *vfs);
