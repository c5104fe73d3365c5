/* The fields of a tracepoint's sample as text, in the tracepoint's own print format. Open it for a
 * selection, then ask for each sample: that reads one row, and evaluates the format again. */
#pragma once

#include "analysis/selection.h"

/* All zero is closed. */
struct pd_trace_texts {
    struct pd_fields fields;
    struct pd_arena arena;
};

perfdata_error *pd_trace_texts_open(struct pd_trace_texts *texts, perfdata_db *db);

/* Of a sample that the scan has. Where the format is missing or beyond us, the text is
 * "name=value name=value". It is empty without fields, and lasts until the next call. */
perfdata_error *pd_trace_text_of(struct pd_trace_texts *texts, const struct pd_scan *scan,
                                 const struct pd_sample *sample, const char **text);
void pd_trace_texts_close(struct pd_trace_texts *texts);

/* The same, of a format that may be NULL and of fields in JSON. */
perfdata_error *pd_print_fields(struct pd_arena *arena, const char *format, const char *fields,
                                const char **text);
