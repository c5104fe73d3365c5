/* The names in one ELF object and its debug file. One thread at a time. */
#ifndef PD_SYMBOLS_NATIVE_H
#define PD_SYMBOLS_NATIVE_H

#include "symbols/dwarf.h"
#include "symbols/table.h"

/* All zero is empty, and names nothing. */
struct pd_native {
    struct pd_elf elf, debug, mini;
    struct pd_symbol_table symbols;
    struct pd_dwarf *dwarf;
    struct pd_map demangled; /* by the address of a mangled name */
    struct pd_arena arena;
};

/* Searches for the files, and reads their symbols. The binary says what was found. */
perfdata_error *pd_native_load(struct pd_native *native, struct pd_binary *binary);

/* Appends the inline chain at an address of the file's, innermost first: at least one place, with a
 * NULL function if it has no name. In a kernel module, addresses count from the start of its code.
 */
perfdata_error *pd_native_places(struct pd_native *native, uint64_t address, pd_places *places,
                                 uint32_t *symbol_offset);

void pd_native_free(struct pd_native *native);

#endif
