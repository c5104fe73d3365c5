/* The SQL functions stack_text, stack_contains, stack_depth and stack_function. */
#ifndef PD_STORE_STACK_SQL_H
#define PD_STORE_STACK_SQL_H

#include "store/handle.h"

/* The handle must outlive all statements that call them. */
perfdata_error *pd_stack_sql_register(perfdata_db *db, sqlite3 *sql);

#endif
