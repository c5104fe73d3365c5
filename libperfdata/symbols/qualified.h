/* A function's full name from its debug information, for one that has no linkage name.
 *
 * g++ gives none to what is local to a file and inlined everywhere: lambdas, methods of local
 * classes, and all that is in an anonymous namespace. Their names are spelled here as the demangler
 * would spell them. Other languages get the names of the modules and procedures around. */
#pragma once

#include "dwarf/entry.h"

/* Sets `*name` to NULL if the function is in no scope, or if its name cannot be told. */
perfdata_error *pd_qualified_name(struct pd_arena *arena, struct pd_entry function, bool is_cxx,
                                  const char **name);
