/* The names of one process's JIT code. */
#ifndef PD_SYMBOLS_JIT_NAMES_H
#define PD_SYMBOLS_JIT_NAMES_H

#include "jit/jit.h"
#include "symbols/place.h"

/* Set the first member and zero the rest. */
struct pd_jit_names {
    const struct pd_jit *jit;
    uint64_t frames, ambiguous_frames;
};

/* Where the names come from. */
struct pd_finding pd_jit_names_file(const struct pd_jit_names *names);

/* Appends the place of `address` in the piece of code that a frame's placement numbers. */
perfdata_error *pd_jit_places(struct pd_jit_names *names, uint32_t number, uint64_t address,
                              pd_places *places, uint32_t *symbol_offset);

void pd_jit_names_free(struct pd_jit_names *names);

#endif
