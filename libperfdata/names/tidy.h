/* A name without what its programmer never wrote: inline and anonymous namespaces, ABI tags,
 * default allocators, the parameters of lambdas and the addresses of Java's hidden classes.
 * `std::basic_string<char, ...>` becomes `std::string`, and so do the streams. */
#ifndef PD_NAMES_TIDY_H
#define PD_NAMES_TIDY_H

#include "names/brackets.h"

typedef VEC(char) pd_chars;

/* Replaces `tidy` by the first `length` bytes of the name, tidied. A NUL follows its count. */
perfdata_error *pd_tidy_name(const char *name, size_t length, pd_chars *tidy);

#endif
