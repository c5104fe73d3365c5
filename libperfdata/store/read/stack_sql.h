/* The SQL functions stack_text, stack_contains, stack_depth and stack_function. The first call for
 * a recording loads its snapshot, and later ones walk a stack in memory. */
#pragma once

#include "store/read/handle.h"

/* The handle must outlive all statements that call them. */
perfdata_error *pd_stack_sql_register(perfdata_db *db, sqlite3 *sql);
