#include "base/numbers.h"

#include "base/base.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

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
