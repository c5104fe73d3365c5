/* What can follow a function's name: what a compiler adds to a symbol, and what an import adds to
 * tell namesakes apart. A demangler writes a compiler's suffixes as ` [clone .isra.0]` or as
 * ` (.isra.0)`. */
#pragma once

#include "base/arena.h"

enum pd_suffix {
    PD_SUFFIX_PART,        /* of a piece that was moved out of the function: `work.cold` */
    PD_SUFFIX_CLONE,       /* of a specialised copy, or of a parallel region: `work.isra.0` */
    PD_SUFFIX_PRIVATE,     /* keeps a static function from others of its name: `work.lto_priv.0` */
    PD_SUFFIX_DECLARATION, /* `work [a.c]` */
};

/* Where the suffix of a part starts in a symbol's name, or NULL. */
const char *pd_part_suffix(const char *symbol);

/* The length of a name without the run of suffixes that ends it. */
size_t pd_stem_length(const char *name);

/* The same of a name that is known to be a symbol's. There a number alone is a suffix too. */
size_t pd_symbol_stem_length(const char *name);

/* A symbol's name without the suffixes of one kind. It is `name` itself if that has none, and NULL
 * when memory runs out. */
const char *pd_without_suffixes(struct pd_arena *arena, const char *name, enum pd_suffix unwanted);

/* Go's `main.cold` looks like a part. An import knows better, and makes it its own short name. */
bool pd_is_unsuffixed(const char *name, const char *short_name);

/* The length of a stem without the ::h and the hash that end one of Rust's legacy names. */
size_t pd_unhashed_length(const char *name, const char *stem_end);

/* The length of the suffix that `text` starts with, or 0. */
size_t pd_suffix_length(const char *text, enum pd_suffix *kind);
