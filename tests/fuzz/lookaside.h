/* Small blocks for SQLite. Debian builds it without its own lookaside, and then ASan's allocator
 * takes most of the time of compiling a statement.
 *
 * A block is poisoned beyond its size, and while it waits behind others to be used again. Its leak
 * is not found, which the other targets with a database see to. One thread at a time uses SQLite.
 */
#pragma once

#include "fuzz.h"

#include <sqlite3.h>

/* Both are NULL in a build without ASan. */
void poison(const void *, size_t) __asm__("__asan_poison_memory_region") __attribute__((weak));
void unpoison(const void *, size_t) __asm__("__asan_unpoison_memory_region") __attribute__((weak));

enum { SMALLEST_BLOCK = 64, BLOCK_SIZES = 6, BLOCKS = 1 << 14, FEWEST_WAITING = 128, REDZONE = 8 };

/* Each has blocks of twice the size of the one before. */
static struct block_pool {
    char *bytes;
    size_t block_size, used, first_waiting, waiting;
    uint16_t queue[BLOCKS], sizes[BLOCKS];
} block_pools[BLOCK_SIZES];

static sqlite3_mem_methods usual_methods;

/* The bookkeeping is no part of what is tested. */
#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage", "address", "undefined")))
#else
#define UNTRACED
#endif

UNTRACED static struct block_pool *pool_of(const char *block, size_t *number)
{
    for (struct block_pool *pool = block_pools; pool < block_pools + BLOCK_SIZES; pool++) {
        size_t offset = (uintptr_t)block - (uintptr_t)pool->bytes;
        if (offset < BLOCKS * pool->block_size) {
            *number = offset >> __builtin_ctzll(pool->block_size);
            return pool;
        }
    }
    return NULL;
}

UNTRACED static void *take_block(int size)
{
    for (struct block_pool *pool = block_pools; pool < block_pools + BLOCK_SIZES; pool++) {
        bool reuses = pool->waiting > FEWEST_WAITING;
        if ((size_t)size + REDZONE > pool->block_size || (!reuses && pool->used == BLOCKS))
            continue;
        size_t number = reuses ? pool->queue[pool->first_waiting++ % BLOCKS] : pool->used++;
        char *block = pool->bytes + number * pool->block_size;
        pool->waiting -= reuses;
        pool->sizes[number] = size;
        unpoison(block, size);
        return block;
    }
    return usual_methods.xMalloc(size);
}

UNTRACED static void give_block_back(void *block)
{
    size_t number;
    struct block_pool *pool = pool_of(block, &number);
    if (!pool)
        return usual_methods.xFree(block);
    REQUIRE(pool->sizes[number]);
    poison(block, pool->block_size);
    pool->sizes[number] = 0;
    pool->queue[(pool->first_waiting + pool->waiting++) % BLOCKS] = number;
}

UNTRACED static int size_of_block(void *block)
{
    size_t number;
    const struct block_pool *pool = pool_of(block, &number);
    return pool ? pool->sizes[number] : usual_methods.xSize(block);
}

static void *resize_block(void *block, int size)
{
    void *moved = take_block(size);
    if (moved) {
        memcpy(moved, block, MIN(size_of_block(block), size));
        give_block_back(block);
    }
    return moved;
}

/* Before any other call of SQLite. */
static inline void use_lookaside(void)
{
    if (!poison)
        return;
    for (size_t i = 0; i < BLOCK_SIZES; i++) {
        struct block_pool *pool = &block_pools[i];
        pool->block_size = (size_t)SMALLEST_BLOCK << i;
        REQUIRE(pool->bytes = malloc(BLOCKS * pool->block_size));
        poison(pool->bytes, BLOCKS * pool->block_size);
    }
    REQUIRE(!sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual_methods));
    sqlite3_mem_methods methods = usual_methods;
    methods.xMalloc = take_block;
    methods.xFree = give_block_back;
    methods.xSize = size_of_block;
    methods.xRealloc = resize_block;
    REQUIRE(!sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) &&
            !sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0)); /* which locks at each allocation */
}
