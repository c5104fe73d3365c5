/* The format of a database: creating it, and recognising it in someone else's file. */
#ifndef PD_STORE_SCHEMA_H
#define PD_STORE_SCHEMA_H

#include "store/sql.h"

perfdata_error *pd_schema_create(sqlite3 *sql);

/* Writes the two numbers that name the format. A copy made by `sqlite3 .dump` lacks them. */
perfdata_error *pd_schema_stamp(sqlite3 *sql);

/* Opens an existing database, with nothing of its own able to run but our views. A reader
 * has no `append_vfs`, and waits for locks. */
perfdata_error *pd_schema_open(const char *path, const char *append_vfs, sqlite3 **sql);

/* Fails unless the database has this format. Tables and views that a user added are allowed. */
perfdata_error *pd_schema_check(sqlite3 *sql, const char *path);

#endif
