/* Public rows that were computed in C instead of by a statement. */
#ifndef PD_STORE_ROWS_H
#define PD_STORE_ROWS_H

#include "store/database.h"

/* All zero is NULL. */
struct pd_value {
    enum perfdata_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

static inline struct pd_value pd_integer_value(int64_t integer)
{
    return (struct pd_value){PERFDATA_INTEGER, .integer = integer};
}

static inline struct pd_value pd_real_value(double real)
{
    return (struct pd_value){PERFDATA_REAL, .real = real};
}

static inline struct pd_value pd_text_value(const char *text)
{
    return (struct pd_value){text ? PERFDATA_TEXT : PERFDATA_NULL, .text = text};
}

/* Makes empty rows with the columns in `names`, such as "function object". */
perfdata_error *pd_rows_new(perfdata_db *db, const char *names, perfdata_rows **rows);

/* Copies one value for each column into a new last row. */
perfdata_error *pd_rows_add(perfdata_rows *rows, const struct pd_value *values);

#endif
