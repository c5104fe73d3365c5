/* Call frame information, which libdw reads, as our rules. */
#ifndef PD_UNWIND_FRAME_TABLE_H
#define PD_UNWIND_FRAME_TABLE_H

#include "objects/elf.h"
#include "unwind/rules.h"

/* An .eh_frame or a .debug_frame. All zero has no rules. */
struct pd_frame_table {
    Dwarf_CFI *cfi;
    Dwarf *dwarf;        /* owns `cfi`, if it is of a .debug_frame */
    struct pd_elf image; /* holds a table that was given as bytes */
};

/* The .eh_frame of a file in its first phase, which must outlive the table. */
perfdata_error *pd_frame_table_of_file(struct pd_frame_table *table, struct pd_elf *file);

/* Copies the bytes of a section: a .debug_frame if `is_debug`, else an .eh_frame at `address`. */
perfdata_error *pd_frame_table_of_bytes(struct pd_frame_table *table, const struct pd_arch *arch,
                                        struct pd_cursor bytes, bool is_debug, uint64_t address);

/* Sets `*rules` to a new set in `arena`, or to NULL where the table has none. */
perfdata_error *pd_frame_table_rules(const struct pd_frame_table *table, const struct pd_arch *arch,
                                     uint64_t address, struct pd_arena *arena,
                                     struct pd_rules **rules);

void pd_frame_table_free(struct pd_frame_table *table);

#endif
