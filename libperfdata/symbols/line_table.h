/* One unit's table from addresses to source lines.
 *
 * libdw merges a unit's sequences into one sorted list, in which the rows of code that the linker
 * discarded, all near address 0, mix with those of the first real functions. Here each sequence
 * stays whole, which also spares the sort. */
#ifndef PD_SYMBOLS_LINE_TABLE_H
#define PD_SYMBOLS_LINE_TABLE_H

#include "base/ranges.h"
#include "objects/elf.h"

struct pd_line_sections {
    struct pd_cursor lines, line_strings, strings, shared_strings;
};

struct pd_line_row {
    uint64_t address;
    uint32_t file, line;
};

struct pd_line_file {
    const char *name;
    uint64_t folder;
    const char *path; /* the two joined, once asked for */
};

/* All zero is empty. */
struct pd_line_table {
    VEC(struct pd_line_row) rows;
    pd_ranges sequences; /* the value is the first row << 32 | the number of rows */
    VEC(struct pd_line_file) folders, files;
    const char *home;
    struct pd_arena arena;
};

/* Of files whose DWARF has been begun, and so unpacked. `supplement` may be NULL. */
struct pd_line_sections pd_line_sections(Elf *elf, Elf *supplement);

/* Reads as much of the table at `offset` as is sound. `home` is where the unit was compiled. */
perfdata_error *pd_line_table_read(struct pd_line_table *table,
                                   const struct pd_line_sections *sections, uint64_t offset,
                                   const char *home);

/* These leave their results alone if the table has none. A path lives as long as the table. */
perfdata_error *pd_line_table_file(struct pd_line_table *table, uint64_t number, const char **path);
perfdata_error *pd_line_table_find(struct pd_line_table *table, uint64_t address, const char **path,
                                   uint32_t *line);

void pd_line_table_free(struct pd_line_table *table);

#endif
