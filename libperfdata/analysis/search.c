#include "analysis/search.h"

#include "model/pattern.h"
#include "names/copied.h"

#include <ctype.h>

enum { SUGGESTIONS = 3, LONGEST_WORD = 64 };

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
    AUTO(pd_copied_caption_free) struct pd_copied_caption caption = {0};
    TRY(pd_copied_caption_read(&caption, text));
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct pd_function *function = &profile->functions.items[i];
        const char *spelled = NULL;
        if (!pd_same_text(function->short_name, caption.short_name.items))
            continue;
        TRY(pd_spell_like_caption(&caption, function->name, &spelled));
        if (pd_matches(caption.pattern.items, spelled))
            *found = marks[i] = true;
    }
    return NULL;
}

/* The letters to change, add or remove, in the first LONGEST_WORD of each. Case does not count. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_WORD + 1], length = strnlen(b, LONGEST_WORD);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_WORD; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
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
