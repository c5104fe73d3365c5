/* Writing a table, for people or for programs. The program uses this too, so it needs no other
 * header of the library.
 *
 * Every format streams, so a table of any length takes little memory. Those for people hold back
 * the first rows, which decide how wide a column is and whether it is aligned to the right. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum pd_table_format {
    PD_TABLE_TEXT,
    PD_TABLE_CSV,
    PD_TABLE_JSON,
    PD_TABLE_MARKDOWN,
    PD_TABLE_HTML
};

struct pd_cell {
    enum {
        PD_CELL_TEXT,   /* valid UTF-8, and untrusted */
        PD_CELL_NUMBER, /* in JSON it must be a number's digits */
        PD_CELL_MARKUP, /* it is escaped for the table's format already; not for CSV or JSON */
    } kind;
    const char *text; /* NULL for no value */
};

/* Set the first members and zero the rest. */
struct pd_tabulator {
    FILE *out;
    enum pd_table_format format;
    const char *const *titles;
    size_t columns; /* at least 1 */
    size_t indent;  /* of text */

    size_t rows;
    bool has_begun;
    struct pd_column_layout *layouts;
    struct pd_cell *held;
};

/* These return false if memory ran out. A failed write is left in the stream. The table must be
 * ended in any case. */
bool pd_tabulate_row(struct pd_tabulator *table, const struct pd_cell *cells);
bool pd_tabulate_end(struct pd_tabulator *table);
