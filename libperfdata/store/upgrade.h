/* Bringing a database to this release's format and views, before anything else is done with it. */
#ifndef PD_STORE_UPGRADE_H
#define PD_STORE_UPGRADE_H

#include "store/sql.h"

/* Called between the steps of long work, which its failure ends. All zero is none. */
struct pd_pulse {
    perfdata_error *(*beat)(void *context);
    void *context;
};

/* `sql` is in a transaction, and `path` is where it came from. Every row of the public views stays
 * as it is, with its ids, and so does all that the user added. */
perfdata_error *pd_upgrade(sqlite3 *sql, const char *path, struct pd_pulse pulse);

/* For a reader. Leaves `*copy` NULL if the database has this format. Otherwise it is a connection
 * to a scratch copy that has, which takes time and room in proportion to the database. */
perfdata_error *pd_upgraded_copy(sqlite3 *original, const char *path, struct pd_pulse pulse,
                                 sqlite3 **copy);

#endif
