/* The names of one process's JIT code. */
#ifndef PD_SYMBOLS_JIT_NAMES_H
#define PD_SYMBOLS_JIT_NAMES_H

#include "base/text.h"
#include "jit/jit.h"
#include "symbols/place.h"

/* Set the first member and zero the rest. */
struct pd_jit_names {
    const struct pd_jit *jit;
    struct pd_strings links; /* of inline chains */
};

/* Where the names come from: the first source that has any. */
struct pd_found pd_jit_names_file(const struct pd_jit_names *names);

/* Whether any of its files exists, even if it is of no use. */
bool pd_jit_names_any_file(const struct pd_jit_names *names);

/* Appends the places of `address` in a piece of the code, the innermost first. */
perfdata_error *pd_jit_places(struct pd_jit_names *names, uint32_t piece, uint64_t address,
                              pd_places *places, uint32_t *symbol_offset);

void pd_jit_names_free(struct pd_jit_names *names);

#endif
