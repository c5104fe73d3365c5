/* Strings: interning, validity and small tests; and splitting text in place into lines and fields.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

#include <ctype.h>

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

struct pd_line_reader {
    char *at, *end;
};

/* A NUL must follow the text. */
static inline struct pd_line_reader pd_line_reader(char *text, size_t size)
{
    return (struct pd_line_reader){text + (pd_starts_with(text, "\xef\xbb\xbf") ? 3 : 0),
                                   text + size};
}

/* Fields are too short for strspn() and strtoull() to pay. */
static inline char *pd_past_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* The next line without the blanks around it, or NULL after the last. */
static inline char *pd_next_line(struct pd_line_reader *lines)
{
    /* A file that was emptied while its writer went on starts with a hole, of any size. */
    while (lines->at < lines->end && !*lines->at)
        lines->at++;
    if (lines->at >= lines->end)
        return NULL;
    char *line = lines->at, *end = line + strcspn(line, "\r\n");
    lines->at = end + 1;
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return pd_past_blanks(line);
}

/* Cuts the first field off a line. It is empty if the line is. */
static inline char *pd_take_field(char **line)
{
    char *field = *line, *end = field + strcspn(field, " \t");
    *line = pd_past_blanks(end);
    *end = '\0';
    return field;
}

/* It may start with 0x. */
static inline bool pd_take_hex(char **line, uint64_t *value)
{
    char *first = *line + ((*line)[0] == '0' && ((*line)[1] | 0x20) == 'x' ? 2 : 0), *at = first;
    for (*value = 0; isxdigit((unsigned char)*at) && !(*value >> 60); at++)
        *value = *value << 4 | ((*at & 15) + (*at >> 6) * 9);
    *line = pd_past_blanks(at);
    return at > first && (!*at || *line > at);
}
