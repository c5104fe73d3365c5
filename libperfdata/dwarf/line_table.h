/* One unit's table from addresses to source lines.
 *
 * Each sequence of rows stays whole. Merged into one sorted list, the rows of code that the linker
 * discarded would mix with those of the first real functions, and the rows of functions that it
 * folded into one would mix with each other. */
#pragma once

#include "dwarf/file.h"

struct pd_line_row {
    uint64_t address;
    uint32_t file, line;
};

struct pd_line_sequence {
    uint32_t first_row, row_count;
    uint32_t opening_line; /* the very first, which a later row at the same address may hide */
};

struct pd_line_file {
    const char *name;
    uint64_t folder;
    const uint8_t *md5; /* 16 bytes, or NULL */
    const char *path;   /* the two joined, once asked for */
};

struct pd_line_table {
    struct pd_unit *unit;
    VEC(struct pd_line_file) folders, files;
    const char *home; /* where the unit was compiled */
    bool has_rows;
    VEC(struct pd_line_row) rows;
    VEC(struct pd_line_sequence) sequences;
    pd_ranges ranges; /* of sequences */
};

/* The rows that follow one that was found. All zero has none. */
struct pd_line_walk {
    struct pd_line_table *table;
    const struct pd_line_row *row, *last;
    uint64_t start, end; /* the address that was sought; the end of its sequence */
};

/* Moves to the next row, if that is less than `reach` from the start. */
static inline bool pd_line_walk_next(struct pd_line_walk *walk, uint64_t reach)
{
    if (walk->row == walk->last || walk->row[1].address < walk->row->address ||
        walk->row[1].address - walk->start >= reach)
        return false;
    walk->row++;
    return true;
}

/* The table of a unit, or of its skeleton, with as much as is sound. The rows are read only when
 * they are asked for. The unit owns the table. */
perfdata_error *pd_line_table(struct pd_unit *unit, bool with_rows, struct pd_line_table **table);

/* These leave their results alone if the table has none. A path lives as long as the table. Where
 * sequences overlap, the one that opens soonest after `function_line` is taken. */
perfdata_error *pd_line_table_file(struct pd_line_table *table, uint64_t number, const char **path);
void pd_line_table_find(struct pd_line_table *table, uint64_t address, uint32_t function_line,
                        struct pd_line_walk *walk);

/* Before the file itself is freed. */
void pd_line_tables_free(struct pd_dwarf_file *file);
