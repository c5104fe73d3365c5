/* Bringing a database to this release's format and views, before anything else is done with it. */
#pragma once

#include "store/schema/sql.h"

/* Called between the steps of long work, which its failure ends. All zero is none. */
struct pd_progress_hook {
    perfdata_error *(*call)(void *context);
    void *context;
};

/* `sql` is in a transaction, and `path` is where it came from. Every row of the public views stays
 * as it is, with its ids, and so does all that the user added. */
perfdata_error *pd_upgrade(sqlite3 *sql, const char *path, struct pd_progress_hook hook);

/* For a reader. Leaves `*copy` NULL if the database has this format. Otherwise it is a connection
 * to a scratch copy that has, which takes time and room in proportion to the database. */
perfdata_error *pd_upgraded_copy(sqlite3 *original, const char *path, struct pd_progress_hook hook,
                                 sqlite3 **copy);
