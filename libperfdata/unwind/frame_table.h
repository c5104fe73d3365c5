/* An .eh_frame or a .debug_frame: finds the entries of the function at an address. Of a file's
 * table, only the parts that are needed are read. */
#pragma once

#include "base/sort.h"
#include "objects/function_starts.h"
#include "unwind/rules.h"

/* Set the first member and zero the rest, for one that has no rules. */
struct pd_frame_table {
    const struct pd_arch *arch;

    struct pd_section section; /* of a file, or else */
    struct pd_cursor bytes;
    uint64_t address, size;
    bool is_debug;
    struct pd_function_starts index; /* the linker's, or else */
    pd_ranges functions;             /* with the offsets of their entries */
};

/* The file is in its first phase, and must outlive the table. */
perfdata_error *pd_eh_frame_open(struct pd_frame_table *table, struct pd_elf *file);
perfdata_error *pd_debug_frame_open(struct pd_frame_table *table, struct pd_elf *file);

/* An .eh_frame that counts as lying at `address`. The bytes must outlive the table. */
perfdata_error *pd_frame_table_of_bytes(struct pd_frame_table *table, struct pd_cursor bytes,
                                        uint64_t address);

/* Returns false where the table has none. Their expressions last as long as the table. */
bool pd_frame_table_rules(struct pd_frame_table *table, uint64_t address, struct pd_rules *rules);

/* Sets the start and the end of the function at an address, if the table has one. */
bool pd_frame_table_function(struct pd_frame_table *table, uint64_t address,
                             struct pd_range *range);

void pd_frame_table_free(struct pd_frame_table *table);
