/* What a source of names says of an address. */
#ifndef PD_SYMBOLS_PLACE_H
#define PD_SYMBOLS_PLACE_H

#include "base/vec.h"
#include "symbols/demangle.h"

/* Tells a function from others of its name. */
struct pd_declaration {
    const char *file; /* NULL if only the address is known */
    uint32_t line;    /* or 0 */
    uint32_t
        number; /* from 1, among the closures of a function or the files of a symbol table; or 0 */
    uint64_t address;
    bool of_part; /* it is that of a part, which may be filed elsewhere than the rest */
};

/* One level of an inline chain. Any member may be unknown. */
struct pd_place {
    const char *function, *file;
    uint32_t line;
    enum pd_mangling mangling;
    const struct pd_declaration *declaration;
    const char *short_name; /* once the function is demangled; may be NULL */
    uint32_t start_line;    /* of the function */
};

typedef VEC(struct pd_place) pd_places;

/* The function that holds the code at an address. */
struct pd_symbol_at {
    const char *name; /* as the symbol table has it, or NULL */
    uint32_t offset;  /* of the address from its start */
};

#endif
