/* From the name of a symbol to the name in the source, through libiberty, which is kept from
 * exiting and from running without end. A short mangled name can expand without bound, so the room
 * is fixed, and whoever runs out of it keeps the name that they started from. */
#pragma once

#include "base/arena.h"
#include "base/base.h"

struct pd_name_buffer {
    size_t length;
    bool overflowed;
    char text[1 << 16]; /* has no NUL */
};

static inline void pd_name_clear(struct pd_name_buffer *name)
{
    name->length = 0;
    name->overflowed = false;
}

static inline void pd_name_add_bytes(struct pd_name_buffer *name, const char *text, size_t length)
{
    name->overflowed |= length > sizeof name->text - name->length;
    if (name->overflowed)
        return;
    memcpy(name->text + name->length, text, length);
    name->length += length;
}

static inline void pd_name_add(struct pd_name_buffer *name, const char *text)
{
    pd_name_add_bytes(name, text, strlen(text));
}

/* How a name is to be read. */
enum pd_mangling {
    PD_MANGLING_SYMBOL, /* C, or a language that its prefix shows: C++, Rust, D, OCaml or Fortran */
    PD_MANGLING_ADA,    /* whose names look like C's */
    PD_MANGLING_JIT,    /* free text, unless it is a name of C++ or Rust, or a Java descriptor */
    PD_MANGLING_NONE,
};

/* Also drops a symbol's version, and the suffix of a part such as `.cold`. Returns `name` itself if
 * there is nothing to change, and NULL when memory runs out. */
const char *pd_demangle(struct pd_arena *arena, const char *name, enum pd_mangling mangling);

/* The short name of a symbol, given what pd_demangle() made of it. Of C++ it comes from the
 * demangler's tree, in which no sign can be mistaken for a bracket. NULL when memory runs out. */
const char *pd_shorten_symbol(struct pd_arena *arena, const char *symbol, const char *demangled);

/* A C++ function as the scope of something local to it: without its return type. */
const char *pd_demangle_scope(struct pd_arena *arena, const char *name);

/* Of C++ or Rust. */
static inline bool pd_is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Rust's older scheme, in which a function's instances and closures differ only by a hash. */
bool pd_is_legacy_rust(const char *name);
