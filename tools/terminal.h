/* Writing untrusted text where a terminal may show it. */
#ifndef TOOLS_TERMINAL_H
#define TOOLS_TERMINAL_H

#include <stdio.h>

/* Writes `text` with control characters and stray bytes spelled \xNN. Returns the columns that it
 * takes; with a NULL `out` it only counts them. */
size_t put_visible(FILE *out, const char *text);

/* The columns of the terminal behind `stream`, or 0 if there is none. */
size_t terminal_width(FILE *stream);

#endif
