/* Describing simple structures as text, from a description of their layout.
 *
 * A layout lists fields as "name:type", with spaces between. The types are:
 *
 *     h u q   unsigned, of 16, 32 and 64 bits      d   signed, of 32 bits
 *     x       hexadecimal, of 64 bits              t   text up to a NUL
 *     s       text after its 32-bit length
 *
 * Fields inside [ ] repeat as often as a 32-bit count before them says; inside { } a 64-bit one. */
#pragma once

#include "base/cursor.h"

#include <perfdata/reader.h>

struct pd_visitor {
    perfdata_field_fn *visit;
    void *context;
};

void pd_visit(const struct pd_visitor *visitor, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Stops early, with the cursor failed, if the input ends. */
void pd_visit_layout(const struct pd_visitor *visitor, struct pd_cursor *in, const char *layout);
