#include "cli.h"

#include "../libperfdata/base/numbers.h"
#include "screen.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list args)
{
    char message[8192];
    vsnprintf(message, sizeof message, format, args);
    flockfile(stderr);
    fputs("perfdata: ", stderr);
    put_visible(stderr, message);
    fputc('\n', stderr);
    funlockfile(stderr);
}

static const char *finished_work;

void note_finished(const char *what)
{
    finished_work = what;
}

__attribute__((noreturn)) static void exit_failed(void)
{
    if (finished_work)
        notice("%s before that, so do not repeat it", finished_work);
    exit(EXIT_ERROR);
}

void fail(const char *format, ...)
{
    va_list args;
    fflush(stdout);
    va_start(args, format);
    say(format, args);
    va_end(args);
    exit_failed();
}

void notice(const char *format, ...)
{
    va_list args;
    fflush(stdout);
    va_start(args, format);
    say(format, args);
    va_end(args);
}

void notice_aside(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
}

void parse_arguments(const struct argp *parser, int argc, char **argv, unsigned flags, void *input)
{
    error_t number = argp_parse(parser, argc, argv, flags, NULL, input);
    if (number)
        fail("cannot read the arguments: %s", strerror(number));
}

void check(perfdata_error *error)
{
    if (!error)
        return;
    notice("%s", perfdata_error_message(error));
    perfdata_error_free(error);
    exit_failed();
}

void *allocated(void *pointer)
{
    if (!pointer)
        fail("out of memory");
    return pointer;
}

size_t length_of(const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

void append(const char *const **list, const char *item)
{
    size_t count = length_of(*list);
    const char **grown = allocated(reallocarray((void *)*list, count + 2, sizeof *grown));
    grown[count] = item;
    grown[count + 1] = NULL;
    *list = grown;
}

int parse_choice(const char *flag, const char *value, const char *const *names)
{
    char choices[512] = "";
    for (int i = 0; names[i]; i++) {
        if (!strcmp(value, names[i]))
            return i;
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s",
                 !i ? "" : (names[i + 1] ? ", " : " or "), names[i]);
    }
    fail("%s cannot be '%s'; use %s", flag, value, choices);
}

long long parse_integer(const char *flag, const char *value, long long least, long long most)
{
    int64_t number;
    check(pd_parse_integer(flag, value, least, most, &number));
    return number;
}

perfdata_rows *query(perfdata_db *db, const char *format, ...)
{
    char *sql;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&sql, format, args);
    va_end(args);
    perfdata_rows *rows;
    check(perfdata_db_query(db, allocated(length < 0 ? NULL : sql), NULL, &rows));
    free(sql);
    return rows;
}

bool next_row(perfdata_rows *rows)
{
    int found = 0;
    check(perfdata_rows_next(rows, &found));
    return found;
}

double parse_min_percent(const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    if (end == value || *end || !(percent >= 0 && percent <= 100))
        fail("--min-percent cannot be '%s'; use a number from 0 to 100", value);
    return percent;
}
