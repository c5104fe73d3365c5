/* The markup, styles and scripts of this folder, which are compiled into the library. */
#pragma once

#include <stdio.h>

/* The text of a file, or NULL if there is none of that name. */
const char *pd_web_file(const char *name);

/* Writes a module and all that it imports as one script, for a page that loads nothing. So each of
 * those modules has its imports on one line each, and no two define the same name. */
void pd_write_joined_modules(const char *name, FILE *out);
