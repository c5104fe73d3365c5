/* The names that runtimes give to scripts' functions. V8 writes `JS:*fib /dir/a.js:12:3`, with a
 * mark for the tier that compiled it, and CPython `py::fib:/dir/a.py`. */
#ifndef PD_NAMES_SCRIPTS_H
#define PD_NAMES_SCRIPTS_H

#include <stdbool.h>

/* Each part ends where the next starts. Any after the first may be empty. */
struct pd_script_name {
    const char *kind, *tier, *function, *gap, *place, *end;
};

/* Returns false for any other name. */
bool pd_read_script_name(const char *name, struct pd_script_name *parts);

#endif
