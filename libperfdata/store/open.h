/* Opening someone else's file with SQLite, so that nothing in it can run but views. */
#ifndef PD_STORE_OPEN_H
#define PD_STORE_OPEN_H

#include "store/sql.h"

/* `vfs` may be NULL. The connection does not wait for locks until it is given a busy handler. */
perfdata_error *pd_open_existing(const char *path, const char *vfs, sqlite3 **sql);

#endif
