/* The format of a database: its tables, and recognising them in someone else's file. */
#ifndef PD_STORE_SCHEMA_H
#define PD_STORE_SCHEMA_H

#include "store/script.h"
#include "store/sql.h"

enum { PD_FORMAT = 3 };

extern const char pd_schema_sql[];

/* Makes the tables and indexes that a database lacks, and marks it with this format. A copy made by
 * `sqlite3 .dump` has lost part of that mark. */
perfdata_error *pd_schema_complete(sqlite3 *sql);

/* Sets `*format`, or fails unless this release can read the database. Tables and views that a user
 * added are allowed. `path` is for messages. */
perfdata_error *pd_schema_check(sqlite3 *sql, const char *path, int *format);

bool pd_is_table_of_format_1(const char *name);

/* Whether the database has exactly this table, index or view. */
perfdata_error *pd_schema_has(sqlite3 *sql, const struct pd_statement *statement, bool *found);

/* A row of _settings. One that is missing is 0. */
perfdata_error *pd_setting(sqlite3 *sql, const char *name, int64_t *value);
perfdata_error *pd_set_setting(sqlite3 *sql, const char *name, int64_t value);

#endif
