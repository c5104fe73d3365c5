/* What the commands share: the command table's entry, diagnostics and exit statuses.
 *
 * The program uses the library through its public header only, but for what makes all output alike:
 * escapes, figures, tables, display names and output files. A failure ends it at once. */
#pragma once

#include <argp.h>
#include <perfdata.h>
#include <stdbool.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { EXIT_REGRESSION = 1, EXIT_ERROR = 2 };

struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is "perfdata NAME" */
};

/* These write "perfdata: ..." and a newline to stderr, with control characters made visible. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) void notice(const char *format, ...);

/* From now on a failure also says this, such as "the import was done". */
void note_finished(const char *what);

/* For another thread than the one that writes to stdout. */
__attribute__((format(printf, 1, 2))) void notice_aside(const char *format, ...);

void parse_arguments(const struct argp *parser, int argc, char **argv, unsigned flags, void *input);

/* Fails with the error's message, if there is one. */
void check(perfdata_error *error);

/* Fails if `pointer` is NULL, for want of memory. */
__attribute__((returns_nonnull)) void *allocated(void *pointer);

/* Of a list that ends in NULL, or is NULL. The caller frees the list. */
size_t length_of(const char *const *list);
void append(const char *const **list, const char *item);

/* The index of `value` among `names`, which end in NULL. Fails with the choices of `flag`. */
int parse_choice(const char *flag, const char *value, const char *const *names);

long long parse_integer(const char *flag, const char *value, long long least, long long most);

/* The value of --min-percent. */
double parse_min_percent(const char *value);

/* Runs one statement, formatted as by printf. The caller frees the rows. */
__attribute__((format(printf, 2, 3))) perfdata_rows *query(perfdata_db *db, const char *format,
                                                           ...);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Moves to the next row, and returns false after the last. */
bool next_row(perfdata_rows *rows);
