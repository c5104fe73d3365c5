/* An address space: sorted mappings that do not overlap. NULL is an empty one.
 *
 * Unmapping is never recorded, so a new mapping evicts what it covers. The mappings lie in small
 * blocks that never change, and a change makes new blocks of the few that it touches. A forked
 * child so shares most of its parent's space for good, and a change costs little in a large space.
 */
#pragma once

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

static inline const struct pd_mapping *pd_space_next_below(const struct pd_space *space,
                                                           const struct pd_mapping *mapping)
{
    return mapping->start ? pd_space_before(space, mapping->start - 1) : NULL;
}

perfdata_error *pd_space_insert(struct pd_space **space, struct pd_mapping mapping);
perfdata_error *pd_space_erase(struct pd_space **space, uint64_t start, uint64_t end);

/* Returns another reference to the space. */
struct pd_space *pd_space_share(struct pd_space *space);
void pd_space_release(struct pd_space *space);

/* The bytes that it takes to change one that is shared. */
size_t pd_space_copy_size(const struct pd_space *space);

/* What the addresses of a process meant at one time. A memory map never changes, so other threads
 * can unwind samples in it while the replay goes on. Only the replaying thread holds and releases
 * it.
 */

/* Where one address space has had each object. All its memory maps share this, and it is left to
 * the one thread that finds frames. */
struct pd_placements {
    size_t holders;
    struct pd_map numbers, counts; /* by object and bias; by object */
};

/* struct pd_process and struct pd_machine explain the members. */
struct pd_memory_map {
    size_t holders;
    struct pd_space *code, *covered, *data, *modules;
    const struct pd_object *program, *jit, *kernel; /* may be NULL */
    uint64_t stamp, mapped_stamp, kernel_stamp;
    uint32_t space_id;
    bool has_jitdump, in_pid_namespace;
    struct pd_placements *placements;
};

/* Makes `*memory_map`, which may be NULL, show the same as `model`, by replacing it unless it does.
 */
perfdata_error *pd_memory_map_update(struct pd_memory_map **memory_map,
                                     const struct pd_memory_map *model);

/* The code at a user address, or NULL. Anonymous code over the program's own is a copy of that. */
static inline const struct pd_mapping *pd_memory_map_find(const struct pd_memory_map *memory_map,
                                                          uint64_t address)
{
    const struct pd_mapping *mapping = pd_space_find(memory_map->code, address);
    const struct pd_mapping *under =
        mapping && !mapping->object ? pd_space_find(memory_map->covered, address) : NULL;
    return under && under->object == memory_map->program ? under : mapping;
}

static inline struct pd_memory_map *pd_memory_map_hold(struct pd_memory_map *memory_map)
{
    memory_map->holders++;
    return memory_map;
}

/* Accepts NULL. */
void pd_memory_map_release(struct pd_memory_map *memory_map);

/* An address space's nth distinct bias for an object, from 0, is its placement n. */
perfdata_error *pd_placement_of(struct pd_placements *placements, const struct pd_mapping *mapping,
                                uint32_t *placement, bool *is_new);
