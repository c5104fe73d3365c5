/* Writing untrusted text where a terminal may show it. */
#ifndef TOOLS_TERMINAL_H
#define TOOLS_TERMINAL_H

#include "../libperfdata/base/escape.h"

/* Returns the columns that the text takes; with a NULL `out` it only counts them. */
static inline size_t put_visible(FILE *out, const char *text)
{
    return pd_put_plain(out, text, "");
}

/* These write at most `room` columns to stdout, and return how many. A name or a path that is cut
 * keeps its end, and a line of text its start. */
size_t put_clipped(const char *text, size_t room);
size_t put_start(const char *text, size_t room);

/* The columns of the terminal behind `stream`, or 0 if there is none. */
size_t terminal_width(FILE *stream);

#endif
