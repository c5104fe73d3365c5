/* Numbers as a user types them, where `flag` is for the message, and as a person reads them: `95.4
 * ms`, `+39%`. The program uses this too, so it needs no other header of the library. */
#pragma once

#include <perfdata/error.h>
#include <stddef.h>
#include <stdint.h>

perfdata_error *pd_parse_integer(const char *flag, const char *text, int64_t least, int64_t most,
                                 int64_t *number);
perfdata_error *pd_parse_seconds(const char *flag, const char *text, uint64_t *nanoseconds);

/* Above 0 and at most 100. It may end in %. */
perfdata_error *pd_parse_percent(const char *flag, const char *text, double *percent);

/* Adds numbers such as 12,40-43 to a list that ends in -1, or is NULL. The caller frees it. */
perfdata_error *pd_parse_numbers(const char *flag, const char *text, const int64_t **list);

struct pd_figure {
    char text[48];
};

/* `unit` is "nanoseconds", "bytes", "count" or "share". The value is not negative. */
struct pd_figure pd_amount(const char *unit, double value);

/* Of a fraction. */
struct pd_figure pd_percent(double change);

static inline const char *pd_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
