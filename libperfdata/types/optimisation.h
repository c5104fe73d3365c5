/* Telling from debug information which code was compiled without optimisation. */
#pragma once

#include "base/vec.h"
#include "objects/finder.h"

struct pd_compiled_place {
    uint64_t address; /* as the binary's symbols count */
    uint32_t frame;   /* the caller's own */
    bool is_unoptimised;
};
typedef VEC(struct pd_compiled_place) pd_compiled_places;

/* Sorts the places, and marks those that it is sure of. Debug information that is missing or cannot
 * be read marks none. */
perfdata_error *pd_mark_unoptimised(struct pd_binary *binary, pd_compiled_places *places);
