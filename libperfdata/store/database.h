/* Making a public handle of a connection, on which SQL can then change nothing. Opening checks the
 * schema and reads no recording, but copies a database of an earlier format to upgrade it. */
#pragma once

#include "store/read/handle.h"

/* Checks the format, unless `path` is NULL, which makes a scratch database. The connection is
 * closed on failure. */
perfdata_error *pd_db_wrap(sqlite3 *sql, const char *path, perfdata_db **db);

/* Opens the database at the path of `wait`, which is told of a wait only during this call. */
perfdata_error *pd_db_open(const struct pd_lock_wait *wait, perfdata_db **db);

/* Whether its path now names another file. It takes no turn. */
bool pd_db_has_successor(const perfdata_db *db);
