/* The inline chain at an address, from debug information and the symbol table together. Each
 * function's name is worked out when it is first met, and then kept. */
#pragma once

#include "dwarf/dwarf.h"
#include "symbols/place.h"
#include "symbols/table.h"

/* Set the first members and zero the rest. */
struct pd_dwarf_names {
    struct pd_dwarf *dwarf;
    const struct pd_symbol_table *symbols;

    struct pd_dwarf_chain chain;
    struct pd_map functions; /* by the key of an entry */
    struct pd_arena arena;
};

/* Appends the chain at `address`, innermost first, or nothing where there is no debug information.
 * The last place has no function if the debug information has only lines there. */
perfdata_error *pd_dwarf_places(struct pd_dwarf_names *names, uint64_t address, pd_places *places);

/* A function's mangled name if it has one, and else its plain one. It takes no look at symbols or
 * scopes, for where there are too many functions to name with care. `known` is its cache. */
perfdata_error *pd_quick_name(struct pd_map *known, struct pd_entry function, const char **name);

/* Frees `dwarf` too. */
void pd_dwarf_names_free(struct pd_dwarf_names *names);
