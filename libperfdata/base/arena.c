#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 18 };

struct pd_arena_block {
    struct pd_arena_block *previous;
    _Alignas(8) char bytes[];
};

void *pd_arena_alloc(struct pd_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = roundup(size, 8);
    if (!arena->block || size > arena->size - arena->used) {
        size_t block_size = MAX(size, MIN(MAX(arena->size * 2, FIRST_BLOCK), LARGEST_BLOCK));
        struct pd_arena_block *block = calloc(1, sizeof *block + block_size);
        if (!block)
            return NULL;
        block->previous = arena->block;
        *arena = (struct pd_arena){block, 0, block_size};
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

void *pd_arena_copy(struct pd_arena *arena, const void *bytes, size_t size)
{
    void *copy = pd_arena_alloc(arena, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pd_arena_printf(struct pd_arena *arena, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return NULL;
    char *copy = pd_arena_copy(arena, text, length);
    free(text);
    return copy;
}

void pd_arena_free(struct pd_arena *arena)
{
    while (arena->block) {
        struct pd_arena_block *block = arena->block;
        arena->block = block->previous;
        free(block);
    }
    *arena = (struct pd_arena){0};
}
