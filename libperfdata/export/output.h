/* What the writers share.
 *
 * Text must be valid UTF-8. A failed write is left in the stream, for pd_finish_output(). */
#ifndef PD_EXPORT_OUTPUT_H
#define PD_EXPORT_OUTPUT_H

#include "analysis/selection.h"
#include "base/escape.h"

#include <stdio.h>

/* A JSON string, or null. */
perfdata_error *pd_put_json(FILE *out, const char *text);

/* A JSON array of all the strings, in which the one numbered 1 comes first. */
perfdata_error *pd_put_json_strings(FILE *out, const struct pd_strings *strings, bool in_page);

/* Writes a number, after a comma unless it is the first of its list. Much quicker than fprintf. */
void pd_put_item(FILE *out, bool first, uint64_t number);

perfdata_error *pd_finish_output(FILE *out);

/* "comm pid/tid", or NULL when memory runs out. */
const char *pd_thread_title(struct pd_arena *arena, const struct pd_loaded_task *task);

/* The recording's label, or else the name of its file. */
const char *pd_recording_title(const perfdata_selection *selection);

/* For formats that give a function one source file: the first known one of each, in an array that
 * the caller frees. NULL when memory runs out. */
uint32_t *pd_function_files(const struct pd_profile *profile);

static inline bool pd_is_time(const perfdata_selection *selection)
{
    return !strcmp(selection->summary.unit, "nanoseconds");
}

/* When the first sample was taken, in nanoseconds since 1970; 0 if that is unknown. */
static inline uint64_t pd_start_since_epoch(const perfdata_selection *selection)
{
    return selection->wall_offset_ns
               ? (uint64_t)selection->first_time_ns + selection->wall_offset_ns
               : 0;
}

/* Formats have no word for an unknown process, but perf's own is -1. */
static inline long long pd_known_or_minus_one(int64_t number)
{
    return number == PD_UNKNOWN ? -1 : number;
}

#endif
