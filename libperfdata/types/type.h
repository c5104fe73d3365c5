/* The types of a program, as libdw reads them, and the member that lies at an offset in one.
 *
 * A type is read when it is first met. Its members, and what a pointer points to, are read when
 * they are first asked for. What is damaged or only declared is a type that has nothing in it. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

#include <elfutils/libdw.h>

/* All zero is empty. */
struct pd_types {
    struct pd_map known; /* by the address of an entry */
    struct pd_arena arena;
    bool lacked_memory; /* so that some answer was unknown in the place of a known one */
};

struct pd_type {
    enum { PD_SCALAR, PD_POINTER, PD_ARRAY, PD_STRUCT, PD_UNION } kind;
    uint64_t size; /* 0 if unknown, as of a flexible array */

    Dwarf_Die entry, named_entry;
    const char *name;
    struct pd_member *members;
    bool has_read_members;
};

/* The bytes from offset + n * stride on, for some whole n. */
struct pd_extent_in_type {
    int64_t offset;
    uint64_t stride, size;
};

enum { PD_LONGEST_PATH = 256 };

struct pd_found_member {
    char path[PD_LONGEST_PATH]; /* such as ".items[].key"; empty for the type itself */
    struct pd_type *pointee;    /* if it is one whole pointer, else NULL */
};

/* Of an entry's DW_AT_type, without typedefs and qualifiers. NULL for void. */
struct pd_type *pd_type_of(struct pd_types *types, Dwarf_Die *entry);

/* As the language writes it, with its namespaces. */
const char *pd_type_name(struct pd_types *types, struct pd_type *type);

/* Returns false if the bytes do not fit the type. Several members that they cover are joined by
 * ",", or in a union by "|". */
bool pd_find_member(struct pd_types *types, struct pd_type *type, struct pd_extent_in_type bytes,
                    struct pd_found_member *found);

/* Whether it ends in a flexible array. */
bool pd_type_is_open_ended(struct pd_types *types, struct pd_type *type);

/* Whether `inner` is `outer`, or a member, base class or element of it at that offset. */
bool pd_type_contains(struct pd_types *types, struct pd_type *outer, int64_t offset,
                      struct pd_type *inner);

/* A format's result in the arena, or NULL with `lacked_memory` set. */
#define PD_TYPES_PRINTF(types, ...)                                                                \
    pd_types_keep(types, pd_arena_printf(&(types)->arena, __VA_ARGS__))

static inline void *pd_types_keep(struct pd_types *types, void *allocated)
{
    types->lacked_memory |= !allocated;
    return allocated;
}

void pd_types_free(struct pd_types *types);
