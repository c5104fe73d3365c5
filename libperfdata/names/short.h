/* A function's short name, which is for people and says nothing of which functions are the same. */
#ifndef PD_NAMES_SHORT_H
#define PD_NAMES_SHORT_H

#include "base/arena.h"

/* Without any of the details of names/pieces.h: `std::sort`, `App.levenshtein`, `fib`. It is
 * `name` itself or lives in the arena, and is NULL when memory runs out. */
const char *pd_short_name(struct pd_arena *arena, const char *name);

/* Whether it has the arguments of a template or of a generic function. */
perfdata_error *pd_is_instance(const char *name, bool *is_instance);

#endif
