/* Bringing a database to this release's format and views, before anything is written to it. */
#ifndef PD_STORE_UPGRADE_H
#define PD_STORE_UPGRADE_H

#include "store/sql.h"

/* Called between the steps of long work, which its failure ends. */
struct pd_pulse {
    perfdata_error *(*beat)(void *context);
    void *context;
};

/* `sql` is in a transaction, and `path` is where it came from. Every row of the public views stays
 * as it is, with its ids, and so does all that the user added. */
perfdata_error *pd_upgrade(sqlite3 *sql, const char *path, struct pd_pulse pulse);

#endif
