/* What the reports for people share: the terminal's width and colours, the columns of costs, and
 * writing untrusted text where a terminal may show it. */
#pragma once

#include "../libperfdata/base/escape.h"
#include "cli.h"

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

/* The first columns of a report's rows. */
enum {
    SELF_PERCENT,
    TOTAL_PERCENT,
    SELF_SAMPLES,
    SELF_PERIOD,
    TOTAL_SAMPLES,
    TOTAL_PERIOD,
    LABELS
};

enum { COSTS_WIDTH = 27 };
enum { PIPE_WIDTH = 160 }; /* that short names are made to fit */

#define BOLD "\033[1m"
#define FAINT "\033[2m"

/* Standard output. */
struct screen {
    size_t width; /* 0 has no limit */
    bool has_colour;
    bool has_bytes; /* in the place of samples */
};

struct screen open_screen(void);

/* NULL is the plain style. */
void set_style(struct screen screen, const char *style);

struct costs {
    double self_percent, total_percent;
    long long samples; /* whichever the report counts */
    double period;     /* of those */
    bool has_self, has_total;
};

/* Of the present row. `samples` is the column of those. */
struct costs read_costs(const perfdata_rows *rows, size_t samples);

/* These write COSTS_WIDTH columns. The titles leave the style bold. */
void put_cost_titles(struct screen screen);
void put_costs(struct screen screen, struct costs costs);

/* Writes 9 columns: a column of nanoseconds, or blanks for NULL. */
void put_duration(const perfdata_rows *rows, size_t column);

/* Writes the text as far as the line has room after `used` columns, and frees it. */
void end_line(struct screen screen, size_t used, char *text);

/* A thread's name and numbers, from these columns. The caller frees it. */
char *name_thread(const perfdata_rows *rows, size_t comm, size_t pid, size_t tid);

/* The event and its cost, and an empty line. */
void put_summary(const struct perfdata_summary *summary);

/* The caller frees both. */
__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);
char *expand_tabs(const char *text);

/* Says on stderr what a report warns of. */
void mention_warnings(const perfdata_rows *rows);
