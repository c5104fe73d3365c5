/* The expressions in a tracepoint's print format: C's, over its fields, with the kernel's helpers
 * for flags, symbols and arrays.
 *
 * The text is untrusted. It is evaluated as it is read, in linear time, and has no effects. */
#pragma once

#include "base/arena.h"

#include <json-c/json.h>

/* All zero is unknown, as what is computed from anything unknown is. */
struct pd_trace_value {
    enum { PD_TRACE_UNKNOWN, PD_TRACE_NUMBER, PD_TRACE_TEXT, PD_TRACE_ARRAY } kind;
    uint64_t number;
    const char *text;
    json_object *array;
};

/* Set the first members and zero the rest. */
struct pd_trace_reader {
    const char *at;
    json_object *fields;
    struct pd_arena *arena; /* for text */

    unsigned depth;
    bool failed; /* the text is none that we know */
    bool lacked_memory;
};

/* Moves past the token if it comes next. */
bool pd_trace_accept(struct pd_trace_reader *reader, const char *token);

struct pd_trace_value pd_trace_evaluate(struct pd_trace_reader *reader);

/* Sets `*text` to `*text` and more, formatted as by printf. Text that grows too long fails. */
void pd_trace_append(struct pd_trace_reader *reader, const char **text, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* An array's first `count` items. */
const char *pd_trace_join(struct pd_trace_reader *reader, struct pd_trace_value array,
                          uint64_t count, bool in_hex, const char *separator);
