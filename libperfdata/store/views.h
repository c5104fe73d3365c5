/* Keeping the views of a database those of this release. views.sql has them, and the rules. */
#ifndef PD_STORE_VIEWS_H
#define PD_STORE_VIEWS_H

#include "store/sql.h"

/* Replaces the stored views that differ, unless a later release stored them. */
perfdata_error *pd_views_store(sqlite3 *sql);

/* If any stored view differs, hides them all behind temporary ones. `*made` says whether this
 * connection has such, which are dropped first, and is updated. */
perfdata_error *pd_views_overlay(sqlite3 *sql, bool *made);

#endif
