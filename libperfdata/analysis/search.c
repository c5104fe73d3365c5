#include "analysis/search.h"

#include "model/pattern.h"
#include "names/canonical.h"
#include "names/copied.h"

#include <ctype.h>

enum { SUGGESTIONS = 3, LONGEST_WORD = 64 };

/* Code without a name goes by what a flame graph calls it. */
static perfdata_error *search_unnamed(const struct pd_profile *profile, const char *text,
                                      bool *marks, bool *found)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const char *title = pd_function_title(&arena, profile, i);
        TRY_ALLOC(title);
        if (!strcmp(title, text))
            *found = marks[i] = true;
    }
    return NULL;
}

/* `step [a.c]` is plain `step` in a run that has no samples of its namesakes. */
static perfdata_error *search_declared(const struct pd_profile *profile, const char *text,
                                       bool *marks, bool *found)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct pd_canonical wanted, other;
    size_t length;
    TRY(pd_canonicalize(&arena, (struct pd_spelling){.name = text}, &wanted));
    const char *file = pd_declared_file(&wanted, &length);
    if (!file || file[length] != ']')
        return NULL;
    TRY_ALLOC(file = pd_arena_copy(&arena, file, length));
    wanted.name[wanted.undeclared] = '\0';
    VEC_FOREACH (location, &profile->locations) {
        const struct pd_function *function = &profile->functions.items[location->function];
        if (!function->name || *function->name != *text || marks[location->function] ||
            !location->file ||
            strcmp(basename(pd_strings_get(&profile->paths, location->file)), file) != 0)
            continue;
        TRY(pd_canonicalize(&arena, (struct pd_spelling){.name = function->name}, &other));
        if (!strcmp(other.name, wanted.name))
            *found = marks[location->function] = true;
    }
    return NULL;
}

perfdata_error *pd_search_functions(const struct pd_profile *profile, const char *text, bool *marks,
                                    bool *found)
{
    struct pd_function_pattern pattern = pd_function_pattern(profile, text);
    *found = false;
    for (size_t i = 1; i < profile->functions.count; i++)
        if (pd_function_matches(pattern, &profile->functions.items[i]))
            *found = marks[i] = true;
    if (*found)
        return NULL;
    TRY(search_unnamed(profile, text, marks, found));
    TRY(search_declared(profile, text, marks, found));
    AUTO(pd_copied_name_free) struct pd_copied_name display_name = {0};
    TRY(pd_copied_name_read(&display_name, text));
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct pd_function *function = &profile->functions.items[i];
        const char *spelled = NULL;
        if (!pd_same_text(function->short_name, display_name.short_name.items))
            continue;
        TRY(pd_spell_like_display_name(&display_name, function->name, &spelled));
        if (pd_matches(display_name.pattern.items, spelled))
            *found = marks[i] = true;
    }
    return NULL;
}

static bool is_same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The letters to change, add, remove or swap, in the first LONGEST_WORD of each. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][LONGEST_WORD + 1];
    size_t height = strnlen(a, LONGEST_WORD), width = strnlen(b, LONGEST_WORD);
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t changed = above[j - 1] + !is_same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(changed, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) &&
                is_same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

static const char *last_word(const char *name)
{
    const char *word = name + strlen(name);
    while (word > name && !strchr(":.", word[-1]))
        word--;
    return *word ? word : name;
}

/* Lower is nearer: the same last word, then one with a slip or two, then a name that has the text
 * in it. SIZE_MAX is too far to suggest. */
static size_t remoteness(const char *wanted, const char *name)
{
    size_t slips = edit_distance(last_word(wanted), last_word(name));
    size_t allowed = MAX(strlen(last_word(wanted)) / 3, 1);
    if (slips > allowed && !strcasestr(name, wanted))
        return SIZE_MAX;
    return MIN(slips, allowed + 1) * (LONGEST_WORD + 1) + edit_distance(wanted, name);
}

struct suggestion {
    const char *name;
    size_t remoteness;
};

static void consider(struct suggestion *best, struct suggestion next)
{
    for (size_t i = 0; i < SUGGESTIONS && !pd_same_text(best[i].name, next.name); i++) {
        if (next.name && (!best[i].name || next.remoteness < best[i].remoteness)) {
            struct suggestion displaced = best[i];
            best[i] = next;
            next = displaced;
        }
    }
}

const char *pd_describe_miss(struct pd_arena *arena, const struct pd_profile *profile,
                             const char *things, const char *pattern)
{
    struct suggestion best[SUGGESTIONS] = {0};
    VEC_FOREACH (function, &profile->functions) {
        size_t distance = function->name ? remoteness(pattern, function->short_name) : SIZE_MAX;
        if (distance != SIZE_MAX)
            consider(best,
                     (struct suggestion){.name = function->short_name, .remoteness = distance});
    }
    const char *text = pd_arena_printf(arena, "no %s is called '%s'; ", things, pattern);
    if (text && !best[0].name)
        return pd_arena_printf(arena, "%sto match part of a name, use '*%s*'", text, pattern);
    for (size_t i = 0; text && i < SUGGESTIONS && best[i].name; i++)
        text = pd_arena_printf(arena, "%s%s'%s'", text,
                               i              ? ", "
                               : best[1].name ? "the nearest are "
                                              : "the nearest is ",
                               best[i].name);
    return text;
}
