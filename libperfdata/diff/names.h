/* Names without the parts that differ from one build of a program to the next. */
#ifndef PD_DIFF_NAMES_H
#define PD_DIFF_NAMES_H

#include <stdbool.h>

/* These shorten their argument in place. */

/* Drops the compiler's suffixes, symbol versions and hashes; from JIT code, tiers and positions. */
void pd_stabilize_function(char *name, bool jit);

/* Drops a path's directory, versions and hashes: /lib/libz.so.1.3 becomes libz.so. */
void pd_stabilize_object(char *path);

#endif
