#include "base/numbers.h"

#include "base/base.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { LONGEST_RANGE = 1 << 16 };

perfdata_error *pd_parse_integer(const char *flag, const char *text, int64_t least, int64_t most,
                                 int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno || end == text || *end || *number < least || *number > most)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s cannot be '%s'; use a whole number from %" PRId64 " to %" PRId64, flag,
                        text, least, most);
    return NULL;
}

perfdata_error *pd_parse_seconds(const char *flag, const char *text, uint64_t *nanoseconds)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds < 1e9))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s cannot be '%s'; use seconds, such as 1.5",
                        flag, text);
    *nanoseconds = llround(seconds * 1e9);
    return NULL;
}

static perfdata_error *add_range(const int64_t **list, int64_t first, int64_t last)
{
    size_t count = 0;
    while (*list && (*list)[count] >= 0)
        count++;
    int64_t *grown = reallocarray((void *)*list, count + last - first + 2, sizeof *grown);
    TRY_ALLOC(grown);
    while (first <= last)
        grown[count++] = first++;
    grown[count] = -1;
    *list = grown;
    return NULL;
}

perfdata_error *pd_parse_numbers(const char *flag, const char *text, const int64_t **list)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        char *dash = *item ? strchr(item + 1, '-') : NULL;
        int64_t first, last;
        if (dash)
            *dash = '\0';
        TRY(pd_parse_integer(flag, item, 0, INT32_MAX, &first));
        TRY(pd_parse_integer(flag, dash ? dash + 1 : item, first, first + LONGEST_RANGE, &last));
        TRY(add_range(list, first, last));
    }
    return NULL;
}

struct pd_figure pd_amount(const char *unit, double value)
{
    static const char *const times[] = {" ns", " us", " ms", " s"};
    static const char *const counts[] = {"", " k", " M", " G"};
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB"};
    bool is_size = !strcmp(unit, "bytes");
    const char *suffix = "%";
    if (!strcmp(unit, "share")) {
        value *= 100;
    } else {
        size_t step = 0;
        for (; value >= 999.5 && step + 1 < COUNT_OF(times); step++)
            value /= is_size ? 1024 : 1000;
        suffix = (is_size ? sizes : strcmp(unit, "nanoseconds") != 0 ? counts : times)[step];
    }
    struct pd_figure figure;
    int decimals = value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    snprintf(figure.text, sizeof figure.text, value > 0 ? "%.*f%s" : "0", decimals, value, suffix);
    return figure;
}

struct pd_figure pd_percent(double change)
{
    struct pd_figure figure = {"inf"};
    if (change < 9.995)
        snprintf(figure.text, sizeof figure.text, "%+.*f%%", fabs(change) < 0.0995, 100 * change);
    else if (change < 9999)
        snprintf(figure.text, sizeof figure.text, "%.0fx", change + 1);
    return figure;
}

perfdata_error *pd_parse_percent(const char *flag, const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(*percent > 0 && *percent <= 100))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s cannot be '%s'; use a percentage above 0, such as 1", flag, text);
    return NULL;
}
