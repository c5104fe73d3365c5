/* A value that may be unknown: a cell of a row. All zero is unknown. */
#pragma once

#include "base/base.h"

enum pd_value_type { PD_NULL, PD_INTEGER, PD_REAL, PD_TEXT, PD_BLOB };

/* It does not own its text or its bytes. */
struct pd_value {
    enum pd_value_type type;
    uint32_t size; /* of a blob */
    union {
        int64_t integer;
        double real;
        const char *text;
        const void *bytes;
    };
};

static inline struct pd_value pd_integer(uint64_t bits)
{
    return (struct pd_value){.type = PD_INTEGER, .integer = (int64_t)bits};
}

/* Evaluates `bits` only if they are known. */
#define PD_INTEGER_IF(known, bits) ((known) ? pd_integer(bits) : (struct pd_value){0})

static inline struct pd_value pd_nonzero(uint64_t bits)
{
    return PD_INTEGER_IF(bits, bits);
}

static inline struct pd_value pd_real(double real)
{
    return (struct pd_value){.type = PD_REAL, .real = real};
}

/* NULL is unknown. */
static inline struct pd_value pd_string(const char *text)
{
    return (struct pd_value){.type = text ? PD_TEXT : PD_NULL, .text = text};
}

static inline struct pd_value pd_blob(const void *bytes, uint32_t size)
{
    return (struct pd_value){.type = PD_BLOB, .size = size, .bytes = bytes};
}

/* A stored value can have any type. These give 0 or NULL for another one. */

static inline int64_t pd_integer_of(struct pd_value value)
{
    return value.type == PD_INTEGER ? value.integer : 0;
}

static inline const char *pd_string_of(struct pd_value value)
{
    return value.type == PD_TEXT ? value.text : NULL;
}

/* A struct of nothing but values is also an array of them. */
#define PD_VALUES_IN(record) (sizeof(record) / sizeof(struct pd_value))
