/* What the writers share.
 *
 * Text must be valid UTF-8. A failed write is left in the stream, for pd_finish_output(). */
#ifndef PD_EXPORT_OUTPUT_H
#define PD_EXPORT_OUTPUT_H

#include "analysis/selection.h"
#include "base/escape.h"
#include "base/json.h"

#include <stdio.h>

perfdata_error *pd_finish_output(FILE *out);

/* "comm pid/tid", or NULL when memory runs out. */
const char *pd_thread_title(struct pd_arena *arena, const struct pd_task *task);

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
    const struct pd_description *description = &selection->snapshot->recording.description;
    uint64_t offset = pd_integer_of(description->wall_offset_ns);
    return offset ? pd_integer_of(description->first_time_ns) + offset : 0;
}

#endif
