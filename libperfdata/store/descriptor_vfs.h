/* Lets SQLite write a database, with no journal and no locks, to a file that has no name yet. */
#ifndef PD_STORE_DESCRIPTOR_VFS_H
#define PD_STORE_DESCRIPTOR_VFS_H

#include "store/sql.h"

struct pd_descriptor_vfs {
    sqlite3_vfs vfs, *usual;
    bool will_sync;
    char name[32];
    int fd;
    int error; /* the errno value of the first failure */
    uint64_t unflushed;
};

/* The descriptor stays the caller's, who says whether it will sync it in the end. Even on failure
 * the caller closes `*sql`, and then frees `*vfs`. */
perfdata_error *pd_descriptor_vfs_open(int fd, bool will_sync, struct pd_descriptor_vfs **vfs,
                                       sqlite3 **sql);
void pd_descriptor_vfs_free(struct pd_descriptor_vfs *vfs);

#endif
