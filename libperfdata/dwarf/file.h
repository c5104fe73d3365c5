/* The debug sections of one ELF file, and the headers of the units in them.
 *
 * The entries of DWARF are decoded here and not by libdw, for these reasons: libdw exits or crashes
 * when memory runs out, needs each section whole in memory or mapped, opens the files of split
 * units by itself, and reads packages of them only in newer versions.
 *
 * Decoders return false for whatever they cannot read. Damage is noted in `damage`, and a lack of
 * memory or a changed file in the ELF file's `failure`, for the caller to look at afterwards. */
#pragma once

#include "base/sort.h"
#include "objects/section.h"

enum pd_debug_kind {
    PD_DEBUG_INFO,
    PD_DEBUG_ABBREV,
    PD_DEBUG_STR,
    PD_DEBUG_STR_OFFSETS,
    PD_DEBUG_LINE,
    PD_DEBUG_LINE_STR,
    PD_DEBUG_RANGES,
    PD_DEBUG_RNGLISTS,
    PD_DEBUG_ADDR,
    PD_DEBUG_CU_INDEX,
    PD_DEBUG_TYPES, /* where DWARF 4 has its type units */
    PD_DEBUG_KINDS,
};

#define PD_NO_OFFSET UINT64_MAX

struct pd_unit {
    struct pd_dwarf_file *file;
    uint64_t offset, root, end; /* of its header and of its first entry in its section */
    uint64_t abbreviations_offset, id;
    uint64_t signature, type; /* of a type unit: what refers to its type, and the offset of that */
    enum pd_debug_kind section;
    uint16_t version;
    uint8_t address_size, offset_size;

    /* From the first entry, or for a split unit from the skeleton's and from its package. */
    uint64_t base_address, addresses_base, strings_base, ranges_base, lists_base, lines_offset;
    uint16_t language;
    struct pd_unit *skeleton;

    /* These are filled in when they are first needed. */
    const struct pd_abbreviations *abbreviations;
    bool whole; /* all its bytes have been read */
    struct pd_line_table *lines;
    pd_ranges containers;
};

/* All zero is empty. */
struct pd_dwarf_file {
    struct pd_elf *elf;
    struct pd_section sections[PD_DEBUG_KINDS];
    struct pd_dwarf_file *supplement; /* where dwz moved what it shares with others */
    VEC(struct {
        uint64_t offset;
        struct pd_unit *unit;
    }) units;
    struct pd_map abbreviations;
    struct pd_map type_units; /* by their signatures */
    bool has_listed_types;    /* those in .debug_types */
    char damage[96];          /* the first that was met, as in "its .debug_info is cut short" */
    struct pd_map checksums;  /* of source files, in hexadecimal, by the address of a path */
    struct pd_arena arena;
};

/* In the ELF file's first phase. A file of split units has sections whose names end in .dwo. */
perfdata_error *pd_dwarf_file_open(struct pd_dwarf_file *file, struct pd_elf *elf, bool split,
                                   unsigned jobs);
void pd_dwarf_file_free(struct pd_dwarf_file *file);

/* Adds the unit whose header is at `offset`, or returns NULL. */
struct pd_unit *pd_dwarf_add_unit(struct pd_dwarf_file *file, uint64_t offset);

/* The unit that has the type of a signature, or NULL. */
struct pd_unit *pd_dwarf_type_unit(struct pd_dwarf_file *file, uint64_t signature);

static inline struct pd_section *pd_unit_section(const struct pd_unit *unit)
{
    return &unit->file->sections[unit->section];
}

/* These return false, for a decoder to pass on. */
bool pd_dwarf_damaged(struct pd_dwarf_file *file, enum pd_debug_kind kind, const char *how);
bool pd_dwarf_out_of_memory(struct pd_dwarf_file *file);

/* The length that starts a unit or a table, which also tells the size of offsets in it. */
static inline uint64_t pd_initial_length(struct pd_cursor *in, uint8_t *offset_size)
{
    uint64_t length = pd_u32(in);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? pd_u64(in) : length;
}
