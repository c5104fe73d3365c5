#include "replay/space.h"

/* A change rewrites what is left of two blocks, and one new mapping. */
enum { BLOCK_SIZE = 128, MOST_REWRITTEN = 2 * BLOCK_SIZE + 1, MOST_NEW_BLOCKS = 3 };

struct block {
    size_t holders, count; /* never empty */
    struct pd_mapping items[];
};

struct entry {
    uint64_t start; /* of the block's first mapping */
    struct block *block;
};

struct pd_space {
    size_t holders;
    VEC(struct entry) blocks;
};

const struct pd_mapping *pd_space_before(const struct pd_space *space, uint64_t address)
{
    size_t before = space ? VEC_COUNT_UP_TO(&space->blocks, address) : 0;
    if (!before)
        return NULL;
    const struct block *block = space->blocks.items[before - 1].block;
    return &block->items[VEC_COUNT_UP_TO(block, address) - 1];
}

size_t pd_space_copy_size(const struct pd_space *space)
{
    return space ? space->blocks.count * sizeof *space->blocks.items : 0;
}

struct pd_space *pd_space_share(struct pd_space *space)
{
    if (space)
        space->holders++;
    return space;
}

static void release_blocks(const struct entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!--entries[i].block->holders)
            free(entries[i].block);
}

void pd_space_release(struct pd_space *space)
{
    if (!space || --space->holders)
        return;
    release_blocks(space->blocks.items, space->blocks.count);
    VEC_FREE(&space->blocks);
    free(space);
}

static perfdata_error *make_private(struct pd_space **space)
{
    struct pd_space *shared = *space;
    if (shared && shared->holders == 1)
        return NULL;
    AUTO_FREE struct pd_space *copy = calloc(1, sizeof *copy);
    TRY_ALLOC(copy);
    copy->holders = 1;
    size_t count = shared ? shared->blocks.count : 0;
    TRY(VEC_RESERVE(&copy->blocks, count));
    for (size_t i = 0; i < count; i++) {
        copy->blocks.items[i] = shared->blocks.items[i];
        copy->blocks.items[i].block->holders++;
    }
    copy->blocks.count = count;
    pd_space_release(shared);
    *space = TAKE(copy);
    return NULL;
}

/* These copy the part of a block on one side of an address, and return the end of the copy. */
static struct pd_mapping *copy_below(struct pd_mapping *to, const struct block *block, uint64_t end)
{
    size_t count = end ? VEC_COUNT_UP_TO(block, end - 1) : 0;
    memcpy(to, block->items, count * sizeof *to);
    if (count)
        to[count - 1].end = MIN(to[count - 1].end, end);
    return to + count;
}

static struct pd_mapping *copy_from(struct pd_mapping *to, const struct block *block,
                                    uint64_t start)
{
    size_t first = VEC_COUNT_UP_TO(block, start);
    first -= first && block->items[first - 1].end > start;
    size_t count = block->count - first;
    memcpy(to, block->items + first, count * sizeof *to);
    if (count)
        to->start = MAX(to->start, start);
    return to + count;
}

/* Puts `count` mappings, in blocks of even size, in place of the blocks from `first` to `last`. */
static perfdata_error *rewrite(struct pd_space *space, size_t first, size_t last,
                               const struct pd_mapping *mappings, size_t count)
{
    struct entry fresh[MOST_NEW_BLOCKS];
    size_t blocks = howmany(count, BLOCK_SIZE);
    TRY(VEC_RESERVE(&space->blocks, space->blocks.count + MOST_NEW_BLOCKS));
    for (size_t i = 0; i < blocks; i++) {
        size_t from = count * i / blocks, size = count * (i + 1) / blocks - from;
        struct block *block = malloc(sizeof *block + size * sizeof *mappings);
        if (!block) {
            release_blocks(fresh, i);
            return pd_no_memory();
        }
        *block = (struct block){1, size};
        memcpy(block->items, mappings + from, size * sizeof *mappings);
        fresh[i] = (struct entry){mappings[from].start, block};
    }
    struct entry *entries = space->blocks.items;
    release_blocks(entries + first, last - first);
    if (first + blocks != last)
        memmove(entries + first + blocks, entries + last,
                (space->blocks.count - last) * sizeof *entries);
    memcpy(entries + first, fresh, blocks * sizeof *entries);
    space->blocks.count += blocks - (last - first);
    return NULL;
}

/* Puts `mapping`, or nothing if it is NULL, in place of all from `start` to `end`. */
static perfdata_error *replace(struct pd_space **space, uint64_t start, uint64_t end,
                               const struct pd_mapping *mapping)
{
    if (start >= end)
        return NULL;
    TRY(make_private(space));
    __auto_type blocks = &(*space)->blocks;
    /* What lies below every block joins the first one. */
    size_t first = VEC_COUNT_UP_TO(blocks, start), last = VEC_COUNT_UP_TO(blocks, end - 1);
    first -= first > 0;
    last += !last && blocks->count;

    struct pd_mapping result[MOST_REWRITTEN], *to = result;
    if (last)
        to = copy_below(to, blocks->items[first].block, start);
    if (mapping)
        *to++ = *mapping;
    if (last)
        to = copy_from(to, blocks->items[last - 1].block, end);
    return rewrite(*space, first, last, result, to - result);
}

perfdata_error *pd_space_insert(struct pd_space **space, struct pd_mapping mapping)
{
    return replace(space, mapping.start, mapping.end, &mapping);
}

perfdata_error *pd_space_erase(struct pd_space **space, uint64_t start, uint64_t end)
{
    return replace(space, start, end, NULL);
}

/* A memory map holds its spaces, so a change to one of them makes a copy at another address. */
static bool shows(const struct pd_memory_map *memory_map, const struct pd_memory_map *model)
{
    return memory_map->stamp == model->stamp && memory_map->kernel_stamp == model->kernel_stamp &&
           memory_map->code == model->code && memory_map->data == model->data &&
           memory_map->has_jitdump == model->has_jitdump &&
           memory_map->in_pid_namespace == model->in_pid_namespace;
}

perfdata_error *pd_memory_map_update(struct pd_memory_map **memory_map,
                                     const struct pd_memory_map *model)
{
    if (*memory_map && shows(*memory_map, model))
        return NULL;
    AUTO_FREE struct pd_memory_map *fresh = malloc(sizeof *fresh);
    TRY_ALLOC(fresh);
    *fresh = *model;
    TRY_ALLOC(fresh->placements =
                  *memory_map ? (*memory_map)->placements : calloc(1, sizeof *fresh->placements));
    fresh->holders = 1;
    fresh->placements->holders++;
    pd_space_share(fresh->code);
    pd_space_share(fresh->covered);
    pd_space_share(fresh->data);
    pd_space_share(fresh->modules);
    pd_memory_map_release(*memory_map);
    *memory_map = TAKE(fresh);
    return NULL;
}

void pd_memory_map_release(struct pd_memory_map *memory_map)
{
    if (!memory_map || --memory_map->holders)
        return;
    pd_space_release(memory_map->code);
    pd_space_release(memory_map->covered);
    pd_space_release(memory_map->data);
    pd_space_release(memory_map->modules);
    if (!--memory_map->placements->holders) {
        pd_map_free(&memory_map->placements->numbers);
        pd_map_free(&memory_map->placements->counts);
        free(memory_map->placements);
    }
    free(memory_map);
}

perfdata_error *pd_placement_of(struct pd_placements *placements, const struct pd_mapping *mapping,
                                uint32_t *placement, bool *is_new)
{
    /* For one object, equal keys mean equal biases. */
    uint64_t object = mapping->object->id, key = pd_hash(object) + mapping->bias;
    *is_new = false;
    MAP_FOREACH_MATCH (slot, &placements->numbers, key) {
        *placement = (uint32_t)slot->value;
        if (slot->value >> 32 == object)
            return NULL;
    }
    *is_new = true;
    *placement = pd_map_get(&placements->counts, object);
    TRY(pd_map_set(&placements->counts, object, (uint64_t)*placement + 1));
    return pd_map_add(&placements->numbers, key, object << 32 | *placement);
}
