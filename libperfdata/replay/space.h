/* An address space: sorted mappings that do not overlap. NULL is an empty one.
 *
 * Unmapping is never recorded, so a new mapping evicts what it covers. A forked child shares its
 * parent's space until one of them changes it. */
#ifndef PD_REPLAY_SPACE_H
#define PD_REPLAY_SPACE_H

#include "base/sort.h"
#include "replay/object.h"

struct pd_mapping {
    uint64_t start, end;
    uint64_t bias; /* an address less this is an offset in the object; splitting leaves it alone */
    const struct pd_object *object; /* NULL for anonymous code */
};

struct pd_space {
    size_t holders;
    VEC(struct pd_mapping) mappings;
};

static inline const struct pd_mapping *pd_space_find(const struct pd_space *space, uint64_t address)
{
    size_t before = space ? VEC_COUNT_UP_TO(&space->mappings, address) : 0;
    const struct pd_mapping *mapping = before ? &space->mappings.items[before - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

perfdata_error *pd_space_insert(struct pd_space **space, struct pd_mapping mapping);
perfdata_error *pd_space_erase(struct pd_space **space, uint64_t start, uint64_t end);

/* Returns another reference to the space. */
struct pd_space *pd_space_share(struct pd_space *space);
void pd_space_release(struct pd_space *space);

#endif
