#include "model/pattern.h"

#include "names/canonical.h"
#include "names/suffix.h"

/* A function's name has a `stem_end`. The match may end there, or before a parenthesis. */
static bool match(const char *pattern, const char *text, const char *stem_end)
{
    const char *after_star = NULL, *retry = NULL;
    for (;;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (!*pattern && (!*text || text == stem_end || (stem_end && *text == '('))) {
            return true;
        } else if (*pattern == *text) {
            pattern++, text++;
        } else if (after_star && *retry) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
}

bool pd_matches(const char *pattern, const char *text)
{
    return text && match(pattern, text, NULL);
}

bool pd_matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !pd_matches(*patterns, text))
        patterns++;
    return *patterns;
}

struct pd_function_pattern pd_function_pattern(const struct pd_profile *profile, const char *text)
{
    return (struct pd_function_pattern){.text = text,
                                        .literal = pd_strings_find(&profile->names, text)};
}

static bool matches_text(struct pd_function_pattern pattern, const char *text)
{
    return pattern.literal ? !strcmp(pattern.text, text) : pd_matches(pattern.text, text);
}

/* A report shows a function under its canonical name, and a diff may under that of its family. */
static bool matches_canonical(struct pd_function_pattern pattern,
                              const struct pd_function *function)
{
    char small[1 << 12];
    size_t size = 2 * (strlen(function->name) + 1);
    AUTO_FREE char *large = size > sizeof small ? malloc(size) : NULL;
    if (size > sizeof small && !large)
        return false;
    struct pd_canonical canonical = pd_write_canonical(
        (struct pd_spelling){.name = function->name, .short_name = function->short_name},
        large ?: small);
    return matches_text(pattern, canonical.name) ||
           (!canonical.is_anonymous && !strcmp(pattern.text, canonical.family));
}

bool pd_function_matches(struct pd_function_pattern pattern, const struct pd_function *function)
{
    const char *name = function->name;
    if (!name)
        return false;
    if (matches_text(pattern, function->short_name) || matches_text(pattern, name))
        return true;
    if (*pattern.text != *name && *pattern.text != '*' && !pd_starts_with(pattern.text, "JS:"))
        return false;
    if (pd_is_unsuffixed(name, function->short_name))
        return false;
    return (!pattern.literal && match(pattern.text, name, name + pd_stem_length(name))) ||
           matches_canonical(pattern, function);
}

perfdata_error *pd_mark_functions(const struct pd_profile *profile, const char *pattern,
                                  bool **marks)
{
    struct pd_function_pattern compiled = pd_function_pattern(profile, pattern);
    TRY_ALLOC(*marks = calloc(profile->functions.count, sizeof **marks));
    for (size_t i = 1; i < profile->functions.count; i++)
        (*marks)[i] = pd_function_matches(compiled, &profile->functions.items[i]);
    return NULL;
}

uint32_t pd_marked_levels(const struct pd_profile *profile, const bool *marks, uint32_t frame)
{
    const struct pd_frame *place = &profile->frames.items[frame];
    uint32_t levels = place->levels;
    while (levels && !marks[profile->locations.items[place->first_location + levels - 1].function])
        levels--;
    return levels;
}

perfdata_error *pd_mark_stacks(const struct pd_profile *profile, const bool *marks, bool **result)
{
    AUTO_FREE bool *frames = calloc(profile->frames.count, sizeof *frames);
    AUTO_FREE bool *stacks = calloc(profile->stacks.count, sizeof *stacks);
    TRY_ALLOC(frames && stacks);
    for (size_t i = 1; i < profile->frames.count; i++)
        frames[i] = pd_marked_levels(profile, marks, i);
    for (size_t i = 1; i < profile->stacks.count; i++)
        stacks[i] =
            stacks[profile->stacks.items[i].parent] | frames[profile->stacks.items[i].frame];
    *result = TAKE(stacks);
    return NULL;
}

bool pd_object_matches(const char *pattern, const struct pd_object *object)
{
    return object->path &&
           (pd_matches(pattern, object->path) || pd_matches(pattern, basename(object->path)));
}
