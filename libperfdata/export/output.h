/* What the writers of all formats share, such as the start of a page, and text that is formatted
 * once and written many times. Text must be valid UTF-8. A failed write is left in the stream, for
 * pd_finish_output(). */
#pragma once

#include "analysis/selection.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/vec.h"

#include <perfdata/export.h>
#include <stdio.h>

perfdata_error *pd_finish_output(FILE *out);

/* "comm pid/tid", or NULL when memory runs out. */
const char *pd_thread_title(struct pd_arena *arena, const struct pd_task *task);

/* For formats that give a function one source file: the first known one of each, in an array that
 * the caller frees. NULL when memory runs out. */
uint32_t *pd_function_files(const struct pd_profile *profile);

static inline bool pd_is_count(const perfdata_selection *selection)
{
    return !strcmp(selection->summary.unit, "count");
}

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

/* All zero is empty. */
struct pd_pieces {
    char *text;
    VEC(size_t) starts; /* and the end of the last */
};

/* Writes the piece called `number` to `out`. */
typedef perfdata_error *pd_piece_fn(const void *context, size_t number, FILE *out);

/* Formats the pieces from 0 up to `count`. The caller frees them even on failure. */
perfdata_error *pd_pieces_format(struct pd_pieces *pieces, size_t count, pd_piece_fn *format,
                                 const void *context);
void pd_pieces_free(struct pd_pieces *pieces);

static inline void pd_pieces_put(const struct pd_pieces *pieces, size_t number, FILE *out)
{
    const size_t *start = &pieces->starts.items[number];
    fwrite_unlocked(pieces->text + start[0], 1, start[1] - start[0], out);
}

/* The subtitle may be NULL. The caller ends the page with </html>. */
void pd_begin_page(FILE *out, const char *title, const char *subtitle);

/* The selection is loaded, and the options have a title. */
typedef perfdata_error *pd_export_fn(perfdata_selection *selection,
                                     const struct perfdata_export_options *options, FILE *out);

pd_export_fn pd_export_html, pd_export_svg, pd_export_script, pd_export_folded, pd_export_pprof,
    pd_export_speedscope, pd_export_firefox;
