/* Lets SQLite write a database, with no journal and no locks, to a file that has no name yet. */
#ifndef PD_STORE_DESCRIPTOR_VFS_H
#define PD_STORE_DESCRIPTOR_VFS_H

#include "store/sql.h"

/* It must not move while its connection is open. */
struct pd_descriptor_vfs {
    sqlite3_vfs vfs;
    char name[32];
    int fd;
    int error; /* the errno value of the first failure */
    uint64_t unflushed;
};

/* The descriptor stays the caller's. Closing undoes an opening that failed too. */
perfdata_error *pd_descriptor_vfs_open(struct pd_descriptor_vfs *vfs, int fd, sqlite3 **sql);
void pd_descriptor_vfs_close(struct pd_descriptor_vfs *vfs, sqlite3 *sql);

#endif
