/* A function's name, cut into what its short name has and the details that it leaves out.
 *
 * Details come in groups: a list of template arguments or of parameters, a Rust trait, a Java
 * package, a script's place, a clone's suffix. Any detail can be revealed, and the brackets of its
 * group then appear with it. Return types and what names/tidy.h drops are in no piece.
 *
 * This reads the text that a demangler, debug information or a JIT runtime gave. Only the
 * languages whose names have such details are cut (names/language.h), and what it does not know
 * stays shown. The time is linear. */
#pragma once

#include "base/arena.h"
#include "names/tidy.h"

enum pd_piece_role {
    PD_SHOWN,
    PD_EDGE,     /* shown once its group is open */
    PD_STAND_IN, /* shown until then */
    PD_DETAIL,
};

enum pd_revealed { PD_HIDDEN, PD_TAIL, PD_WHOLE };

struct pd_name_piece {
    const char *text;
    uint32_t length;
    uint32_t tail;  /* where a detail's last part starts: after its namespaces or folders */
    uint32_t group; /* the place of its first piece; a shown piece has none */
    uint32_t depth; /* of a detail, in its group's brackets */
    enum pd_piece_role role;
    enum pd_revealed revealed; /* of a detail */
    bool opens;                /* of a group's first piece: the group is open */
};

/* All zero is empty. It serves one name after another. */
struct pd_name_pieces {
    VEC(struct pd_name_piece) list;
    bool is_instance; /* of a template or a generic function */
    pd_chars tidy;
};

/* The name must outlive the pieces. */
perfdata_error *pd_cut_name(const char *name, struct pd_name_pieces *pieces);
void pd_name_pieces_free(struct pd_name_pieces *pieces);

/* Replaces `text` by what is shown and revealed, with "..." for the rest of an open group. A NUL
 * follows its count. */
perfdata_error *pd_join_pieces(const struct pd_name_pieces *pieces, pd_chars *text);

/* Without any of the details of names/pieces.h: `std::sort`, `App.levenshtein`, `fib`. It is
 * `name` itself or lives in the arena, and is NULL when memory runs out. */
const char *pd_short_name(struct pd_arena *arena, const char *name);

/* Whether it has the arguments of a template or of a generic function. */
perfdata_error *pd_is_instance(const char *name, bool *is_instance);
