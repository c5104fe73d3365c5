/* The names in one ELF object and its debug file. Open it, read its symbols, and then look up
 * addresses, one thread at a time. Debug information is read only for the units that those are in.
 */
#pragma once

#include "code/fingerprint.h"
#include "objects/function_starts.h"
#include "objects/go_table.h"
#include "symbols/dwarf_names.h"

/* All zero is empty, and names nothing. It comes from calloc(), and never moves. */
struct pd_native {
    struct pd_elf elf, debug, mini;
    struct pd_symbol_table symbols;
    struct pd_dwarf_names dwarf;
    struct pd_go_table go;
    struct pd_function_starts starts;
    pd_segments segments;            /* whose bytes the file has */
    uint64_t fixed_start, fixed_end; /* its addresses, unless it can be loaded anywhere */
    struct pd_map excerpts;        /* that have been packed, by a hash of their address and size */
    struct pd_code_batch *batches; /* of those */
    struct pd_map declarations;    /* of functions without debug information, by their symbols */
    struct pd_arena arena;
};

/* Searches for the files, and opens them. The binary says what was found. */
perfdata_error *pd_native_open(struct pd_native *native, struct pd_binary *binary);

/* Then reads their symbols. If a file fails to be read, it names nothing, and its `failure` says
 * why. */
perfdata_error *pd_native_read(struct pd_native *native, const struct pd_binary *binary);

/* Appends the inline chain at an address of the file's, innermost first and not yet demangled: at
 * least one place, with a NULL function if it has no name. In a kernel module, addresses count from
 * the start of its code. */
perfdata_error *pd_native_places(struct pd_native *native, uint64_t address, pd_places *places,
                                 struct pd_symbol_at *holder);

/* Where the function at an address starts and ends, with or without a name. Returns false if that
 * is not known. */
bool pd_native_range(struct pd_native *native, uint64_t address, uint64_t *start, uint64_t *end);

/* To be called after a series of look-ups, which may have opened its files. Accepts NULL. */
perfdata_error *pd_native_release_fds(struct pd_native *native);

void pd_native_free(struct pd_native *native);
