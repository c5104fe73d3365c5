/* The names that follow from a function's full name. Those that are returned are `name` itself or
 * live in the arena, and are NULL when memory runs out. */
#ifndef PD_NAMES_SHORT_H
#define PD_NAMES_SHORT_H

#include "base/arena.h"

/* Without any of the details of names/pieces.h: `std::sort`, `App.levenshtein`, `fib`. */
const char *pd_short_name(struct pd_arena *arena, const char *name);

/* The one name of all compiled copies of a function: without a clone's suffix or a JIT's tier. */
const char *pd_name_of_all_copies(struct pd_arena *arena, const char *name);

/* Whether it has the arguments of a template or of a generic function. */
perfdata_error *pd_is_instance(const char *name, bool *is_instance);

#endif
