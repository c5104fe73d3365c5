/* Reading a database of format 1 as it is. format1.sql says how. */
#ifndef PD_STORE_FORMAT1_H
#define PD_STORE_FORMAT1_H

#include "store/sql.h"

extern const char pd_format1_sql[];

/* Makes the temporary views. `path` is that of the database's file. */
perfdata_error *pd_format1_dress(sqlite3 *sql, const char *path);

/* Drops them, if they are there. */
perfdata_error *pd_format1_undress(sqlite3 *sql);

#endif
