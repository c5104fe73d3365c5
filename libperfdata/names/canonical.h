/* What makes two functions the same, for every language. Reports, sums, diffs, trends and patterns
 * all go by the two names that are made here.
 *
 * Within one run, the functions of an object are the same if they have one *canonical name*. It
 * lacks only what tells one compiled copy of a function from another: a clone's suffix, a JIT's
 * tier, the address that a class was loaded at.
 *
 * The *family name* also lacks what can be different for the same function in another run or
 * build: a lambda's number, a line, a hash, the file that tells it from a namesake. The functions
 * of a family are different ones, and analysis/matching.h finds out which is which in two runs. */
#pragma once

#include "base/arena.h"

struct pd_spelling {
    const char *name, *short_name;
    bool is_symbol;    /* it is from a binary, and not from a runtime or from folded stacks */
    bool keeps_folder; /* in the family name, of a script */
};

/* What the family name leaves out, as bits. */
enum pd_variable {
    PD_NUMBER = 1 << 0,         /* that the compiler gave it, in the order of the source */
    PD_RUNTIME_NUMBER = 1 << 1, /* that it got when it was first used */
    PD_POSITION = 1 << 2,       /* in a script */
    PD_QUALIFIER = 1 << 3,      /* a hash, a folder or a private suffix */
    PD_DECLARATION = 1 << 4,
};

struct pd_canonical {
    char *name, *family;
    unsigned variables;
    bool is_anonymous; /* only those tell what it is */
    bool is_copy;      /* a clone or a tier, which can run beside other copies */
    size_t undeclared; /* the length of `name` without its declaration */
    uint32_t column;   /* of its position, or 0 */
};

/* `room` has twice the size of the name with its NUL. */
struct pd_canonical pd_write_canonical(struct pd_spelling spelling, char *room);

/* A quick test that most names of C and C++ pass. If it holds, the canonical name is the name. */
bool pd_is_plain_name(const char *name);

perfdata_error *pd_canonicalize(struct pd_arena *arena, struct pd_spelling spelling,
                                struct pd_canonical *canonical);

/* Only the name, which is `name` itself if that is plain or NULL. */
perfdata_error *pd_canonical_name(struct pd_arena *arena, const char *name, const char *short_name,
                                  const char **canonical);

/* Of a name in the object with a path. Either may be NULL. */
uint64_t pd_function_hash(const char *path, const char *name);

/* The file of a canonical name's declaration, which has `*length` bytes; or NULL. */
const char *pd_declared_file(const struct pd_canonical *canonical, size_t *length);
