/* From an address to its source line and its chain of inlined functions.
 *
 * Three levels of ranges are indexed: units, their functions, and what is inlined in each. Only the
 * units and functions that are asked about get indexed, so the time follows what was sampled and
 * not the size of the file. .debug_aranges is not used, since clang leaves it out. */
#pragma once

#include "dwarf/entry.h"
#include "dwarf/line_table.h"
#include "objects/finder.h"

struct pd_dwarf_level {
    struct pd_entry function; /* without a unit where only the line is known */
    const char *file;
    uint32_t line;
};

struct pd_dwarf_chain {
    VEC(struct pd_dwarf_level) levels; /* innermost first */
    uint16_t language;
    bool folded;    /* other functions claim the same code */
    uint64_t reach; /* for so many bytes, at least 1, only the first level's file and line change */
    struct pd_line_walk lines;
};

/* What could not be read. All members are NULL or false if nothing. */
struct pd_dwarf_gaps {
    const char *missing_supplement;
    const char *missing_split_file, *stale_split_file;
    const char *failed_file; /* its `failure` says how, or else `damage` does */
    const char *damage;
    int failure;
};

struct pd_dwarf;

/* `debug` is the binary's file of debug information, in its first phase. It must outlive this. */
perfdata_error *pd_dwarf_open(const struct pd_binary *binary, struct pd_elf *debug,
                              struct pd_dwarf **dwarf);
void pd_dwarf_free(struct pd_dwarf *dwarf);

/* From now on, split files are sought for another binary that has the same files. */
void pd_dwarf_set_binary(struct pd_dwarf *dwarf, const struct pd_binary *binary);

/* Replaces the chain's levels. There are none where there is no debug information. */
perfdata_error *pd_dwarf_find(struct pd_dwarf *dwarf, uint64_t address,
                              struct pd_dwarf_chain *chain);

/* The address of a copy of an inlined function that stands alone in the unit that was last found,
 * or 0. */
perfdata_error *pd_dwarf_copy_of(struct pd_dwarf *dwarf, struct pd_entry function,
                                 uint64_t *address);

/* The MD5 in hexadecimal of a source file, by the very path that a chain had; or NULL. */
const char *pd_dwarf_checksum(const struct pd_dwarf *dwarf, const char *path);

/* Gives up the descriptors that were opened since the last call. It is an error if memory or
 * descriptors ran short meanwhile. */
perfdata_error *pd_dwarf_release_fds(struct pd_dwarf *dwarf);

/* Only the file that the last look-up had to itself, if any. A program can have thousands. */
perfdata_error *pd_split_release_fds(struct pd_dwarf *dwarf);

struct pd_dwarf_gaps pd_dwarf_gaps(const struct pd_dwarf *dwarf);
