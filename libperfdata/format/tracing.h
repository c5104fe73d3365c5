/* Tracepoints. Their formats are read once from the header, through libtraceevent. A sample's
 * payload then gives one field by name, or all as JSON, which costs more than unwinding it. */
#pragma once

#include "format/header.h"

#include <stdio.h>

/* Reads the tracing data into the header, and names the tracepoint events. Damage fails `in`. */
perfdata_error *pd_tracing_read(struct pd_header *header, struct pd_cursor *in);
void pd_tracing_free(struct pd_tracing *tracing);

/* Of the recorded machine; 0 if no tracepoint was recorded. */
uint32_t pd_tracing_page_size(const struct pd_header *header);

/* NULL if the event is no tracepoint, or its format was not recorded. */
const struct pd_tracepoint *pd_tracepoint(const struct pd_header *header,
                                          const struct pd_attr *attr);

/* What follows "print fmt: " in its format, as valid text; or NULL. Accepts NULL. */
const char *pd_tracepoint_print_format(const struct pd_tracepoint *tracepoint);

/* The texts of some payloads, which must last as long as they do. All zero is empty, and it must
 * not move after that. */
struct pd_payload_texts {
    struct pd_arena arena;
    struct pd_map known; /* by a hash of the payload, since most repeat */
    FILE *out;
    char *line;
    size_t size;
};
void pd_payload_texts_free(struct pd_payload_texts *texts);

/* A payload as a JSON object. A tracepoint never changes, so any thread may call this. */
perfdata_error *pd_tracepoint_json(struct pd_payload_texts *texts,
                                   const struct pd_tracepoint *tracepoint, struct pd_cursor payload,
                                   const char **text);

/* Returns false if the payload has no such integer field. */
bool pd_tracepoint_integer(const struct pd_tracepoint *tracepoint, struct pd_cursor payload,
                           const char *name, int64_t *value);
