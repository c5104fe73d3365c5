/* The entries of .debug_info: a tree in each unit, written in preorder.
 *
 * An entry is a small value that points into its unit's bytes. Nothing is decoded ahead, so asking
 * for an attribute costs a pass over those before it. */
#pragma once

#include "dwarf/form.h"

/* The shape that several entries share. */
struct pd_abbreviation {
    uint64_t code;
    const uint8_t *specs; /* pairs of an attribute and a form, up to a pair of zeros */
    int32_t size;         /* of all the values, or PD_VARIABLE_SIZE */
    uint16_t tag;
    bool has_children, has_code;
};

struct pd_entry {
    struct pd_unit *unit;
    const struct pd_abbreviation *shape;
    uint64_t offset, values; /* in its unit's section */
};

/* Adds all units of a file, and starts each. */
void pd_dwarf_list_units(struct pd_dwarf_file *file);

/* Takes from a unit's first entry what is needed to read the others. */
bool pd_unit_start(struct pd_unit *unit);

/* The first entry of a unit, which is cheap unless one moves on from it. */
bool pd_unit_root(struct pd_unit *unit, struct pd_entry *root);

/* Moves to the next entry in preorder, and changes `*depth` by as many levels as that is deeper.
 * Returns false instead of reaching depth 0, so a walk that starts there sees one subtree. */
bool pd_entry_next(struct pd_entry *entry, int *depth);

bool pd_entry_attribute(const struct pd_entry *entry, unsigned name, struct pd_attribute *value);
uint64_t pd_entry_number(const struct pd_entry *entry, unsigned name, uint64_t otherwise);
const char *pd_entry_text(const struct pd_entry *entry, unsigned name); /* or NULL */

/* Follows a reference, to any unit. `target` may be `entry`. */
bool pd_entry_follow(const struct pd_entry *entry, unsigned name, struct pd_entry *target);

/* A function can be spread over several entries: a copy of its code refers to its abstract form,
 * and that to its declaration. Moves along those references to the first entry that has attribute
 * `name` and returns true, or to the last one. No entry has attribute 0. */
bool pd_entry_inherit(struct pd_entry *entry, unsigned name);

static inline const char *pd_inherited_text(struct pd_entry entry, unsigned name)
{
    return pd_entry_inherit(&entry, name) ? pd_entry_text(&entry, name) : NULL;
}

static inline unsigned pd_entry_tag(const struct pd_entry *entry)
{
    return entry->shape->tag;
}

/* Equal for the same entry, in all files. */
static inline uint64_t pd_entry_key(const struct pd_entry *entry)
{
    return (uintptr_t)pd_unit_section(entry->unit)->bytes + entry->offset;
}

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
