/* The source of a function, with the cost of each line. The text is what the database holds, or
 * else what is on this machine; without either there are only the costs. */
#pragma once

#include "analysis/report.h"

/* Empty if the file was not found. The text is valid UTF-8, and lives as long as the report. */
typedef VEC(const char *) pd_source_lines;

/* Fills an empty list. Adds a warning to the report if the text may not be what was compiled. */
perfdata_error *pd_read_source_lines(struct pd_report *report, int64_t recording_id,
                                     const char *path, pd_source_lines *lines);

static inline const char *pd_source_line(const pd_source_lines *lines, size_t number)
{
    return number && number <= lines->count ? lines->items[number - 1] : NULL;
}
