/* What can follow a function's name and leave it the same function in the source.
 *
 * A part is a piece that the compiler moved out of it, such as `work.cold`. A clone is a
 * specialised copy, such as `work.isra.0`. A demangler writes either in brackets, and an import
 * adds a word in brackets to tell namesakes apart. */
#ifndef PD_NAMES_SUFFIX_H
#define PD_NAMES_SUFFIX_H

#include <stddef.h>

/* Where the suffix of a part starts in a symbol's name, or NULL. */
const char *pd_part_suffix(const char *name);

/* The length of a name without all such suffixes. */
size_t pd_stem_length(const char *name);

#endif
