/* The variables of a program and where they are, through libdw.
 *
 * pd_variables_index() walks the units once, for global variables and for the functions that are
 * wanted. pd_variables_of() then lists one function's. */
#pragma once

#include "base/vec.h"
#include "types/debug_info.h"
#include "types/type.h"

/* What a register tells of a variable, over a range of addresses. */
struct pd_placed_variable {
    uint64_t start, end;
    const char *name;
    struct pd_type *type;
    enum {
        PD_IN_REGISTER, /* its bytes from `piece` on are the register plus `offset` */
        PD_IN_MEMORY,   /* those bytes lie at that address */
    } where;
    uint8_t reg; /* or PD_FRAME_ADDRESS */
    int64_t offset;
    uint64_t piece, piece_size;
    unsigned depth; /* of its scope */
};
enum { PD_FRAME_ADDRESS = UINT8_MAX }; /* the canonical one, of call frame information */
typedef VEC(struct pd_placed_variable) pd_variable_list;

struct pd_global {
    uint64_t address;
    Dwarf_Die entry;
};

/* Set the first members and zero the rest. */
struct pd_variables {
    Dwarf *dwarf;
    const char *path;       /* for messages */
    const uint64_t *wanted; /* the starts of functions, in order */
    size_t wanted_count;

    Dwarf_Die *functions; /* of those; zero where there is none */
    VEC(struct pd_global) globals;
    struct pd_types types;
};

perfdata_error *pd_variables_index(struct pd_variables *variables);

/* Replaces the list by the variables of the wanted function with that number, with those of the
 * functions that are inlined in it. Inner scopes come after outer ones. */
perfdata_error *pd_variables_of(struct pd_variables *variables, size_t number,
                                pd_variable_list *list);

/* The variable that has the byte at an address, with `start` as its own. Returns false if none has.
 */
bool pd_global_at(struct pd_variables *variables, uint64_t address,
                  struct pd_placed_variable *global);

void pd_variables_free(struct pd_variables *variables);
