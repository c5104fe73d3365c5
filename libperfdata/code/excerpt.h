/* An excerpt: one range of a function's machine code, with all that it takes to read it when its
 * file is gone. Packed, it does not depend on the recording, so the runs of one build share it. */
#pragma once

#include "base/cursor.h"

#include <zstd.h>

enum { PD_LARGEST_EXCERPT = 16 << 20 }; /* in bytes of code */

/* A name as its file has it. Few are ever shown, so they are demangled only then. */
struct pd_raw_name {
    const char *text;
    uint8_t mangling; /* enum pd_mangling */
};

/* A place outside the excerpt that its code may go to. */
struct pd_exit {
    uint64_t distance; /* from the excerpt's start; it wraps around */
    uint64_t offset;   /* into the function of that name */
    struct pd_raw_name name;
    bool is_slot; /* the place holds the function's address */
};

/* An inlined call. Scope 0 is the function itself, and a parent comes before its child. */
struct pd_scope {
    uint32_t parent, call_line;
    const char *call_file;
    struct pd_raw_name function;
};

/* The code from an offset up to the next span. */
struct pd_line_run {
    uint64_t offset;
    uint32_t scope, line;
    const char *file; /* may be NULL */
};

/* All zero is empty. It serves one range after another, and does not own text that is put in it. */
struct pd_excerpt {
    uint32_t machine; /* as ELF numbers them */
    pd_bytes bytes;
    VEC(struct pd_exit) exits;
    VEC(struct pd_scope) scopes;
    VEC(struct pd_line_run) spans;

    pd_bytes plain; /* has the text of one that was unpacked */
};

/* Leaves room for `size` bytes, and only scope 0. */
perfdata_error *pd_excerpt_begin(struct pd_excerpt *excerpt, uint32_t machine, size_t size);

/* Appends what is to be compressed, and tells where in that the code is. */
perfdata_error *pd_excerpt_lay_out(const struct pd_excerpt *excerpt, pd_bytes *out,
                                   size_t *code_start);

/* The bytes are untrusted. Text may be any bytes. */
perfdata_error *pd_excerpt_unpack(struct pd_excerpt *excerpt, struct pd_cursor packed);

void pd_excerpt_free(struct pd_excerpt *excerpt);

/* Finding where a range of code may go, without decoding it, which would take ten times as long.
 * Every direct call and jump is found. So are bytes that only look like one, which does no harm. */

enum pd_exit_kind {
    PD_EXIT_CALL, /* goes to the start of a function */
    PD_EXIT_JUMP,
    PD_EXIT_SLOT, /* goes to the address that is stored there */
};

struct pd_possible_exit {
    uint64_t distance; /* from the start of the code; it wraps around */
    enum pd_exit_kind kind;
};

typedef VEC(struct pd_possible_exit) pd_possible_exits;

/* Replaces the list by the places outside the excerpt's bytes. A place may come more than once. */
perfdata_error *pd_find_exits(const struct pd_excerpt *excerpt, pd_possible_exits *exits);
