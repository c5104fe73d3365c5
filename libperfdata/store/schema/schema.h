/* The format of a database: its tables, recognising them in someone else's file, and keeping its
 * views those of this release. schema.sql and views.sql have them. Each statement there is a CREATE
 * that begins at the start of a line, and ends with the only semicolon at the end of one. */
#pragma once

#include "base/base.h"
#include "store/schema/sql.h"

#include <stdio.h>

struct pd_statement {
    const char *text; /* as SQLite keeps it, without the semicolon */
    int length;
    char type[8], name[48]; /* the type is TABLE, INDEX or VIEW */
};

/* Moves a zeroed statement to the first of `script`, and any other to the next. */
static inline bool pd_next_statement(const char *script, struct pd_statement *statement)
{
    const char *start = strstr(statement->text ?: script, "\nCREATE ");
    if (!start)
        return false;
    statement->text = start + 1;
    statement->length = (int)(strstr(start, ";\n") - statement->text);
    return sscanf(statement->text, "CREATE %7s %47s", statement->type, statement->name) == 2;
}

#define STATEMENTS_FOREACH(statement, script)                                                      \
    for (struct pd_statement statement = {0}; pd_next_statement(script, &statement);)

enum { PD_FORMAT = 3 };

extern const char pd_schema_sql[];

/* Makes the tables and indexes that a database lacks, and marks it with this format. A copy made by
 * `sqlite3 .dump` has lost part of that mark. */
perfdata_error *pd_schema_complete(sqlite3 *sql);

/* Sets `*format`, or fails unless this release can read the database. Tables and views that a user
 * added are allowed. `path` is for messages. */
perfdata_error *pd_schema_check(sqlite3 *sql, const char *path, int *format);

bool pd_is_table_of_format_1(const char *name);

/* A row of _settings. One that is missing is 0. */
perfdata_error *pd_setting(sqlite3 *sql, const char *name, int64_t *value);
perfdata_error *pd_set_setting(sqlite3 *sql, const char *name, int64_t value);

/* Replaces the stored views that differ, unless a later release stored them. */
perfdata_error *pd_views_store(sqlite3 *sql);

/* If any stored view differs, hides them all behind temporary ones. `*made` says whether this
 * connection has such, which are dropped first, and is updated. */
perfdata_error *pd_views_overlay(sqlite3 *sql, bool *made);
