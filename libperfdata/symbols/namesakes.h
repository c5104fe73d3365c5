/* Telling apart different functions of one object that have the same name, such as static functions
 * of two files. Each gets a last word with as much of its declaration as it takes: `step [a.c]`,
 * `step [a.c:12]`, `step [net/a.c:12]`, or for closures on one line `main::{{closure}}
 * [a.rs:12#1]`. A function without a namesake among the places keeps its name. */
#pragma once

#include "symbols/place.h"

/* That of a function whose symbol no other can have. It keeps its name beside a static one. */
extern const struct pd_declaration pd_public_declaration;

/* `places` are all of the object's, demangled. The new names are in `arena`. */
perfdata_error *pd_tell_namesakes_apart(pd_places *places, struct pd_arena *arena);
