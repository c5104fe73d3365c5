/* Writing a command's result where the user asked for it. A NULL `path` or "-" is standard output.
 *
 * A file appears whole or not at all, and never in place of a recording, a database or an input. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "cli.h"

/* Fails if `path` must not or cannot be replaced. To be called before any long work. */
void check_output(const char *path);

/* Keeps open_output() from replacing this file. The path must last. */
void protect_input(const char *path);

/* One file at a time. A new one is no more widely readable than `input`. */
FILE *open_output(const char *path, const char *input);
void close_output(FILE *out, const char *path);

bool is_standard_output(const char *path);

#endif
