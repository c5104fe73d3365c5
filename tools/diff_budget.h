/* A budget file: the flags of `perfdata diff`, one to a line, to be checked in with a project. */
#ifndef TOOLS_DIFF_BUDGET_H
#define TOOLS_DIFF_BUDGET_H

#include "cli.h"

/* Gives each setting to `parser` or to a child of it, as if it were a flag. Returns the text that
 * the values point into, which the caller frees. */
char *read_budget(const char *path, const struct argp *parser, void *input);

#endif
