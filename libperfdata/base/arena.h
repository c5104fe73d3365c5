/* Memory that is handed out in pieces, never moves, and is freed at once. All zero is empty. */
#pragma once

#include "base/base.h"

struct pd_arena {
    struct pd_arena_block *block;
    size_t used, size;
};

/* These return NULL when memory runs out. */
void *pd_arena_alloc(struct pd_arena *arena, size_t size); /* zeroed, aligned to 8 */
void *pd_arena_copy(struct pd_arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *pd_arena_printf(struct pd_arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* The copy of NULL is NULL. */
static inline perfdata_error *pd_copy_text(struct pd_arena *arena, const char *text,
                                           const char **copy)
{
    *copy = text ? pd_arena_copy(arena, text, strlen(text)) : NULL;
    return text && !*copy ? pd_no_memory() : NULL;
}

void pd_arena_free(struct pd_arena *arena);
