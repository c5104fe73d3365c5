/* Open addressing with linear probing, at most two thirds full. */
#include "base/map.h"

uint64_t pd_hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = pd_hash(hash + word);
    }
    word = 0;
    memcpy(&word, at, size);
    return pd_hash(hash + word);
}

static void place(struct pd_map *map, struct pd_map_slot entry)
{
    size_t mask = map->capacity - 1, i = pd_hash(entry.key) & mask;
    while (map->slots[i].value)
        i = (i + 1) & mask;
    map->slots[i] = entry;
    map->count++;
}

static perfdata_error *grow(struct pd_map *map)
{
    struct pd_map grown = {.capacity = MAX(16, map->capacity * 2)};
    TRY_ALLOC(grown.slots = pd_table_alloc(grown.capacity * sizeof *grown.slots));
    MAP_FOREACH (slot, map)
        place(&grown, *slot);
    pd_table_free(map->slots, map->capacity * sizeof *map->slots);
    *map = grown;
    return NULL;
}

static perfdata_error *add(struct pd_map *map, struct pd_map_slot entry)
{
    if ((map->count + 1) * 3 > map->capacity * 2)
        TRY(grow(map));
    place(map, entry);
    return NULL;
}

perfdata_error *pd_map_add(struct pd_map *map, uint64_t key, uint64_t value)
{
    return add(map, (struct pd_map_slot){.key = key, .value = value});
}

perfdata_error *pd_map_add_pointer(struct pd_map *map, uint64_t key, const void *pointer)
{
    struct pd_map_slot entry = {.key = key};
    entry.pointer = (void *)pointer;
    return add(map, entry);
}

perfdata_error *pd_map_set(struct pd_map *map, uint64_t key, uint64_t value)
{
    struct pd_map_slot *slot = pd_map_match(map, key, NULL);
    if (!slot)
        return pd_map_add(map, key, value);
    slot->value = value;
    return NULL;
}

void pd_map_remove(struct pd_map *map, uint64_t key)
{
    struct pd_map_slot *slot = pd_map_match(map, key, NULL);
    if (!slot)
        return;
    /* Close the hole with each later entry whose probe passed through it. */
    size_t mask = map->capacity - 1, hole = slot - map->slots;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - pd_hash(map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void pd_map_free(struct pd_map *map)
{
    pd_table_free(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct pd_map){0};
}
