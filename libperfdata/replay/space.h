/* An address space: sorted mappings that do not overlap. NULL is an empty one.
 *
 * Unmapping is never recorded, so a new mapping evicts what it covers. The mappings lie in small
 * blocks that never change, and a change makes new blocks of the few that it touches. A forked
 * child so shares most of its parent's space for good, and a change costs little in a large space.
 */
#ifndef PD_REPLAY_SPACE_H
#define PD_REPLAY_SPACE_H

#include "base/sort.h"
#include "model/object.h"

struct pd_mapping {
    uint64_t start, end;
    uint64_t bias; /* an address less this is an offset in the object; splitting leaves it alone */
    const struct pd_object *object; /* NULL for anonymous code */
};

struct pd_space;

/* The last mapping that starts at or before `address`, or NULL. Valid until the space changes. */
const struct pd_mapping *pd_space_before(const struct pd_space *space, uint64_t address);

static inline const struct pd_mapping *pd_space_find(const struct pd_space *space, uint64_t address)
{
    const struct pd_mapping *mapping = pd_space_before(space, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

perfdata_error *pd_space_insert(struct pd_space **space, struct pd_mapping mapping);
perfdata_error *pd_space_erase(struct pd_space **space, uint64_t start, uint64_t end);

/* Returns another reference to the space. */
struct pd_space *pd_space_share(struct pd_space *space);
void pd_space_release(struct pd_space *space);

#endif
