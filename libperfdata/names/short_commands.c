#include "names/short_commands.h"

#include "base/arena.h"
#include "base/map.h"
#include "base/sort.h"

enum { MOST_KEPT = 2 };

static const char gap[] = " ...";

struct word {
    uint64_t rank; /* the lowest tells most */
    const char *text;
    size_t length;
};
typedef VEC(struct word) words;

static perfdata_error *split(const char *command, words *list)
{
    list->count = 0;
    while (*(command += strspn(command, " "))) {
        size_t length = strcspn(command, " ");
        TRY(VEC_PUSH(list, (struct word){0, command, length}));
        command += length;
    }
    return NULL;
}

static uint64_t key_of(const struct word *word)
{
    return pd_hash_bytes(word->text, word->length);
}

/* A temporary file is rare, and says nothing. An operand says more than an option or its value. */
static void rank_words(words *list, const struct pd_map *counts)
{
    for (size_t i = 1; i < list->count; i++) {
        struct word *word = &list->items[i];
        bool is_option = *word->text == '-', is_value = !is_option && *word[-1].text == '-';
        bool is_source = is_value && word[-1].length == 2 && word[-1].text[1] == 'c';
        bool is_temporary = memmem(word->text, word->length, "/tmp/cc", strlen("/tmp/cc"));
        word->rank = (uint64_t)is_temporary << 62 | (uint64_t)is_option << 61 |
                     (uint64_t)(is_value && !is_source) << 60 |
                     (pd_map_get(counts, key_of(word)) + 1);
    }
}

static perfdata_error *shorten(char *command, words *list, size_t room)
{
    const struct word program = *list->items;
    const char *slash = memrchr(program.text, '/', program.length),
               *name = slash ? slash + 1 : program.text;
    const char *end = command + strlen(command), *done = program.text + program.length;
    size_t used = done - name, kept = 1;
    if ((size_t)(end - name) <= room || list->count == 1) {
        memmove(command, name, end - name + 1);
        return NULL;
    }
    TRY(VEC_SORT(list));
    used += strlen(gap);
    for (; kept < MIN(list->count, (size_t)MOST_KEPT + 1); kept++) {
        struct word *word = &list->items[kept];
        used += strlen(gap) + 1 + word->length;
        if (kept > 1 && (used > room || word->rank > word[-1].rank))
            break;
    }
    if (kept > 2 && list->items[1].text > list->items[2].text)
        SWAP(list->items[1], list->items[2]);
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *text = pd_arena_printf(&arena, "%.*s", (int)(done - name), name);
    for (const struct word *word = list->items + 1; text && word < list->items + kept; word++) {
        text = pd_arena_printf(&arena, "%s%s %.*s", text, word->text > done + 1 ? gap : "",
                               (int)word->length, word->text);
        done = word->text + word->length;
    }
    TRY_ALLOC(text && (text = pd_arena_printf(&arena, "%s%s", text, done < end ? gap : "")));
    if (strlen(text) < strlen(command))
        memcpy(command, text, strlen(text) + 1);
    return NULL;
}

perfdata_error *pd_shorten_commands(char *const *commands, size_t count, size_t room)
{
    AUTO(pd_map_free) struct pd_map counts = {0};
    AUTO_VEC words list = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(split(commands[i], &list));
        VEC_FOREACH (word, &list)
            TRY(pd_map_set(&counts, key_of(word), pd_map_get(&counts, key_of(word)) + 1));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(split(commands[i], &list));
        rank_words(&list, &counts);
        TRY(list.count && strlen(commands[i]) > room ? shorten(commands[i], &list, room) : NULL);
    }
    return NULL;
}
