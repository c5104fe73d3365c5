/* The statements of the store's own .sql files, one at a time. Each is a CREATE that begins at the
 * start of a line, and ends with the only semicolon at the end of one. */
#ifndef PD_STORE_SCRIPT_H
#define PD_STORE_SCRIPT_H

#include "base/base.h"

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

#endif
