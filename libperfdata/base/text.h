/* Strings: interning, validity and small tests. */
#ifndef PD_BASE_TEXT_H
#define PD_BASE_TEXT_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

/* Numbers distinct strings from 1; 0 stands for NULL. The strings never move. All zero is empty. */
struct pd_strings {
    VEC(const char *) list;
    struct pd_map index;
    struct pd_arena arena;
};

perfdata_error *pd_strings_add(struct pd_strings *strings, const char *text, uint32_t *id);

/* The number of a string that was added, or 0. */
uint32_t pd_strings_find(const struct pd_strings *strings, const char *text);

/* As pd_strings_add() for any bytes, which are made valid as by pd_valid_text(). */
perfdata_error *pd_strings_add_valid(struct pd_strings *strings, const char *text, uint32_t *id);

/* These replace `*text` by the interned copy. */
perfdata_error *pd_strings_intern(struct pd_strings *strings, const char **text);
perfdata_error *pd_strings_intern_valid(struct pd_strings *strings, const char **text);

static inline const char *pd_strings_get(const struct pd_strings *strings, uint32_t id)
{
    return id ? strings->list.items[id - 1] : NULL;
}

void pd_strings_free(struct pd_strings *strings);

bool pd_is_valid_text(const char *text);

/* A copy that is valid UTF-8, with each stray byte spelled \xNN. NULL when memory runs out. */
char *pd_valid_text(struct pd_arena *arena, const char *bytes, size_t size);

/* Writes 2 * size lower-case digits and a NUL to `text`, and returns it. */
char *pd_hex(char *text, const uint8_t *bytes, size_t size);

static inline bool pd_starts_with(const char *text, const char *prefix)
{
    return (!*prefix || (*text == *prefix && !strncmp(text, prefix, strlen(prefix))));
}

static inline bool pd_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && !strcmp(text + length - tail, suffix);
}

/* Equality that allows NULL. */
static inline bool pd_same_text(const char *a, const char *b)
{
    return a == b || (a && b && !strcmp(a, b));
}

#endif
