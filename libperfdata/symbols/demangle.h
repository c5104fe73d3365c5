/* Symbol names as people write them. */
#ifndef PD_SYMBOLS_DEMANGLE_H
#define PD_SYMBOLS_DEMANGLE_H

#include "base/text.h"

/* Demangles C++ and both schemes of Rust, and drops a symbol's version but not "@plt". The result
 * is `name` itself or lies in the arena. NULL when memory runs out. */
const char *pd_demangle(struct pd_arena *arena, const char *name);

#endif
