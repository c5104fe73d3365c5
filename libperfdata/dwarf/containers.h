/* The entries that others are declared in: namespaces, modules, types and functions.
 *
 * An entry does not point at its parent, so a unit's containers are listed, in one walk, when the
 * first is asked for. */
#ifndef PD_DWARF_CONTAINERS_H
#define PD_DWARF_CONTAINERS_H

#include "dwarf/entry.h"

/* The innermost container around an entry. Returns false at the top of a unit. */
bool pd_entry_container(const struct pd_entry *entry, struct pd_entry *container);

/* Moves `*index`, which is 0 at first, to the next container of the unit that has the same
 * container as `entry`, and gives it as `sibling`. */
bool pd_next_sibling_container(const struct pd_entry *entry, size_t *index,
                               struct pd_entry *sibling);

static inline bool pd_is_class(unsigned tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

#endif
