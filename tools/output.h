/* Writing a command's result where the user asked for it. A NULL `path` or "-" is standard output.
 *
 * A file appears whole or not at all, and never in place of a recording, a database or an input. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "cli.h"

/* Fails if `path` must not or cannot be replaced. To be called before any long work. */
void check_output(const char *path);

/* No output replaces this file, or is more widely readable. The path must last. */
void note_input(const char *path);

/* One file at a time. */
FILE *open_output(const char *path);
void close_output(FILE *out, const char *path);

bool is_standard_output(const char *path);

#endif
