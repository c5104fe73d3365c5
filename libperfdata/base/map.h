/* A hash table from 64-bit keys to non-zero 64-bit values. All zero is empty.
 *
 * A key may be added more than once. To index something larger than 64 bits, use its hash as the
 * key and compare the candidates that MAP_FOREACH_MATCH yields. */
#pragma once

#include "base/base.h"

struct pd_map_slot {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct pd_map {
    struct pd_map_slot *slots;
    size_t capacity, count;
};

static inline uint64_t pd_hash(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

static inline uint64_t pd_hash_pair(uint64_t first, uint64_t second)
{
    return pd_hash(pd_hash(first) + second);
}

uint64_t pd_hash_bytes(const void *bytes, size_t size);

/* The next slot with `key` after `previous`, which is NULL at first; NULL if there is none. */
static inline struct pd_map_slot *pd_map_match(const struct pd_map *map, uint64_t key,
                                               const struct pd_map_slot *previous)
{
    if (!map->count)
        return NULL;
    for (size_t i = previous ? (size_t)(previous - map->slots) + 1 : pd_hash(key);; i++) {
        struct pd_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value)
            return NULL;
        if (slot->key == key)
            return slot;
    }
}

/* The value of `key`, or 0. */
static inline uint64_t pd_map_get(const struct pd_map *map, uint64_t key)
{
    const struct pd_map_slot *slot = pd_map_match(map, key, NULL);
    return slot ? slot->value : 0;
}

static inline void *pd_map_get_pointer(const struct pd_map *map, uint64_t key)
{
    const struct pd_map_slot *slot = pd_map_match(map, key, NULL);
    return slot ? slot->pointer : NULL;
}

/* These do not look for an earlier entry with the key. */
perfdata_error *pd_map_add(struct pd_map *map, uint64_t key, uint64_t value);
perfdata_error *pd_map_add_pointer(struct pd_map *map, uint64_t key, const void *pointer);

/* Adds the key, or changes its value. */
perfdata_error *pd_map_set(struct pd_map *map, uint64_t key, uint64_t value);

void pd_map_remove(struct pd_map *map, uint64_t key);
void pd_map_free(struct pd_map *map);

#define MAP_FOREACH_MATCH(slot, map, key)                                                          \
    for (struct pd_map_slot *slot = NULL; (slot = pd_map_match(map, key, slot));)

/* Every entry, in no useful order. */
#define MAP_FOREACH(slot, map)                                                                     \
    for (struct pd_map_slot *slot = (map)->slots; slot && slot < (map)->slots + (map)->capacity;   \
         slot++)                                                                                   \
        if (slot->value)
