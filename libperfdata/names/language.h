/* Which language's rules a function's name follows.
 *
 * The text alone decides, since folded stacks and perf maps say nothing else. A name gets a
 * language only if it has that language's form, and one that has none is taken as it is written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The names that runtimes give to scripts' functions. V8 writes `JS:*fib /dir/a.js:12:3`, with a
 * mark for the tier that compiled it, and CPython `py::fib:/dir/a.py`. */

/* Each part ends where the next starts. Any after the first may be empty. */
struct pd_script_name {
    const char *kind, *tier, *function, *gap, *place, *end;
};

/* Returns false for any other name. */
bool pd_read_script_name(const char *name, struct pd_script_name *parts);

enum pd_language {
    PD_OTHER_LANGUAGE,
    PD_CXX,     /* also C, Rust and Fortran: `void ns::f<int>(int)` */
    PD_JVM,     /* also D: `int a.App.run(int)`, `a/App$1.run`, `La/App;::run` */
    PD_DOTNET,  /* `void [App] a.Main::Run(int32)[Tier1]` */
    PD_DOTTED,  /* Go, OCaml and Ada: `main.(*T).run`, `List.map_123` */
    PD_SCRIPT,  /* of V8 or CPython; names/language.h */
    PD_LOCATED, /* as rbspy and py-spy write them: `run - a.rb:3`, `run (a.py:3)` */
};

/* `stem` is the length of the name without its suffixes. */
enum pd_language pd_language_of(const char *name, size_t stem);

/* Where the path starts in a name of PD_LOCATED, or NULL in any other. */
const char *pd_located_path(const char *name);
