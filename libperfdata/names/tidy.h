/* A name without what its programmer never wrote: inline and anonymous namespaces, ABI tags,
 * default allocators, the parameters of lambdas and the addresses of Java's hidden classes.
 * `std::basic_string<char, ...>` becomes `std::string`, and so do the streams. */
#pragma once

#include "base/vec.h"

/* Which brackets of a name belong together. The signs of `operator<` and of `->` are none. */

/* For each byte that opens a bracket, the place of the byte that closes it. Any other has 0. */
typedef VEC(uint32_t) pd_closers;

perfdata_error *pd_match_brackets(const char *text, size_t length, pd_closers *closers);

/* If the word `operator` starts at this place, its length with any signs that look like brackets.
 * Else 0. */
size_t pd_operator_length(const char *text, size_t place);

/* The length of the qualifiers, such as " const&", that follow a list of parameters. */
size_t pd_qualifiers_length(const char *text);

static inline bool pd_is_word_byte(char byte)
{
    return byte & 0x80 || byte == '_' || byte == '$' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

typedef VEC(char) pd_chars;

/* Replaces `tidy` by the first `length` bytes of the name, tidied. A NUL follows its count. */
perfdata_error *pd_tidy_name(const char *name, size_t length, pd_chars *tidy);
