#include "base/text.h"

#include <stdio.h>
#include <unistr.h>

static uint32_t find(const struct pd_strings *strings, const char *text, uint64_t hash)
{
    MAP_FOREACH_MATCH (slot, &strings->index, hash)
        if (!strcmp(pd_strings_get(strings, slot->value), text))
            return slot->value;
    return 0;
}

uint32_t pd_strings_find(const struct pd_strings *strings, const char *text)
{
    return find(strings, text, pd_hash_bytes(text, strlen(text)));
}

perfdata_error *pd_strings_add(struct pd_strings *strings, const char *text, uint32_t *id)
{
    *id = 0;
    if (!text)
        return NULL;
    size_t length = strlen(text);
    uint64_t hash = pd_hash_bytes(text, length);
    if ((*id = find(strings, text, hash)))
        return NULL;
    const char *copy = pd_arena_copy(&strings->arena, text, length);
    TRY_ALLOC(copy);
    TRY(VEC_PUSH(&strings->list, copy));
    *id = strings->list.count;
    return pd_map_add(&strings->index, hash, *id);
}

perfdata_error *pd_strings_intern(struct pd_strings *strings, const char **text)
{
    uint32_t id;
    TRY(pd_strings_add(strings, *text, &id));
    *text = pd_strings_get(strings, id);
    return NULL;
}

perfdata_error *pd_strings_add_valid(struct pd_strings *strings, const char *text, uint32_t *id)
{
    AUTO(pd_arena_free) struct pd_arena scratch = {0};
    if (text && !pd_is_valid_text(text))
        TRY_ALLOC(text = pd_valid_text(&scratch, text, strlen(text)));
    return pd_strings_add(strings, text, id);
}

perfdata_error *pd_strings_intern_valid(struct pd_strings *strings, const char **text)
{
    uint32_t id;
    TRY(pd_strings_add_valid(strings, *text, &id));
    *text = pd_strings_get(strings, id);
    return NULL;
}

void pd_strings_free(struct pd_strings *strings)
{
    VEC_FREE(&strings->list);
    pd_map_free(&strings->index);
    pd_arena_free(&strings->arena);
}

/* Nearly all text is ASCII, which is passed over a word at a time. */
static const uint8_t *first_stray(const char *bytes, size_t size)
{
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    return u8_check((const uint8_t *)bytes, size);
}

bool pd_is_valid_text(const char *text)
{
    return !first_stray(text, strlen(text));
}

char *pd_valid_text(struct pd_arena *arena, const char *bytes, size_t size)
{
    const uint8_t *at = (const uint8_t *)bytes, *end = at + size, *stray = first_stray(bytes, size);
    char *text = pd_arena_alloc(arena, (stray ? 4 * size : size) + 1), *out = text;
    if (!text)
        return NULL;
    for (; stray; at = stray + 1, stray = u8_check(at, end - at)) {
        out = mempcpy(out, at, stray - at);
        out += sprintf(out, "\\x%02x", *stray);
    }
    memcpy(out, at, end - at);
    return text;
}

char *pd_hex(char *text, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    text[2 * size] = '\0';
    return text;
}

/* Splitting text in place into lines of fields with blanks between. */
