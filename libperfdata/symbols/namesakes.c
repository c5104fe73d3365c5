/* Functions are grouped by ever more of their declaration: name, file, line, number, folders. A
 * group that has one function in it has enough. A function's clones are in its groups. */
#include "symbols/namesakes.h"

#include "names/suffix.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_FOLDERS = 4 };
enum detail { NAME, FILE_NAME, LINE, NUMBER, LAST_DETAIL = NUMBER + MOST_FOLDERS };

const struct pd_declaration pd_public_declaration = {0};

/* A name with a declaration. Several can be the same function, seen from different units. */
struct candidate {
    const char *name;
    const struct pd_declaration *declaration;
    bool is_clone;
    uint64_t groups[LAST_DETAIL + 1]; /* hashes */
};

struct survey {
    struct pd_arena *arena;
    VEC(struct candidate) candidates;
    struct pd_map numbers;  /* of candidates, from 1, by the addresses of their two parts */
    struct pd_map sizes;    /* of groups, in functions */
    struct pd_map globals;  /* the groups by name that have a symbol which is not local */
    struct pd_map original; /* the groups by file that have more than clones and parts */
};

static uint64_t key_of(const struct pd_place *place)
{
    return pd_hash_pair((uintptr_t)place->function, (uintptr_t)place->declaration);
}

static uint64_t hash_text(const char *text)
{
    return text ? pd_hash_bytes(text, strlen(text)) : 0;
}

/* A file's name with so many of its folders. A header has none, as units reach it by many paths. */
static const char *with_folders(const char *path, int folders)
{
    const char *start = path ? basename(path) : NULL, *dot = start ? strrchr(start, '.') : NULL;
    for (; dot && dot[1] == 'c' && folders > 0 && start > path + 1; folders--) {
        const char *slash = memrchr(path, '/', start - 1 - path),
                   *folder = slash ? slash + 1 : path;
        if (*folder == '.')
            break;
        start = folder;
    }
    return start;
}

static void find_groups(struct candidate *candidate, const char *name)
{
    const struct pd_declaration *at = candidate->declaration;
    uint64_t *groups = candidate->groups;
    groups[NAME] = hash_text(name);
    groups[FILE_NAME] =
        pd_hash_pair(groups[NAME], hash_text(with_folders(at->file, 0)) + at->address);
    groups[LINE] = pd_hash_pair(groups[FILE_NAME], at->line);
    groups[NUMBER] = pd_hash_pair(groups[LINE], at->number);
    for (int i = 1; i <= MOST_FOLDERS; i++)
        groups[NUMBER + i] =
            pd_hash_pair(groups[NUMBER + i - 1], hash_text(with_folders(at->file, i)));
}

static perfdata_error *count(struct survey *survey, const struct candidate *candidate)
{
    const uint64_t *groups = candidate->groups;
    if (candidate->declaration->of_part)
        return NULL;
    if (!candidate->is_clone && !candidate->declaration->line)
        TRY(pd_map_set(&survey->original, groups[FILE_NAME], true));
    if (pd_map_get(&survey->sizes, groups[LAST_DETAIL]))
        return NULL;
    for (enum detail detail = NAME; detail <= LAST_DETAIL; detail++)
        TRY(pd_map_set(&survey->sizes, groups[detail],
                       pd_map_get(&survey->sizes, groups[detail]) + 1));
    return NULL;
}

/* A declaration with a line says all that a private suffix does, and says it of inlined code too.
 * An address does not say whose clone something is. */
static perfdata_error *add_candidate(struct survey *survey, const struct pd_place *place)
{
    const struct pd_declaration *at = place->declaration;
    struct candidate candidate = {.name = place->function, .declaration = at};
    if (!at) {
        if (!place->line)
            TRY(pd_map_set(&survey->globals, hash_text(place->function), true));
    } else {
        if (at->line || at == &pd_public_declaration)
            TRY_ALLOC(candidate.name =
                          pd_without_suffixes(survey->arena, candidate.name, PD_SUFFIX_PRIVATE));
        const char *original = pd_without_suffixes(survey->arena, candidate.name, PD_SUFFIX_CLONE);
        TRY_ALLOC(original);
        candidate.is_clone = original != candidate.name;
        find_groups(&candidate, at->address ? candidate.name : original);
        TRY(count(survey, &candidate));
    }
    TRY(VEC_PUSH(&survey->candidates, candidate));
    return pd_map_add(&survey->numbers, key_of(place), survey->candidates.count);
}

/* Without debug information, a local clone may be that of the global function. */
static enum detail detail_needed(const struct survey *survey, const struct candidate *candidate)
{
    const struct pd_declaration *at = candidate->declaration;
    if (!at || at == &pd_public_declaration || (at->of_part && !at->file))
        return NAME;
    bool has_global = !at->line && pd_map_get(&survey->globals, candidate->groups[NAME]) &&
                      pd_map_get(&survey->original, candidate->groups[FILE_NAME]);
    enum detail detail = has_global ? FILE_NAME : NAME;
    while (detail < LAST_DETAIL && pd_map_get(&survey->sizes, candidate->groups[detail]) > 1)
        detail++;
    return detail;
}

/* NULL when memory runs out. */
static const char *new_name(const struct survey *survey, const struct candidate *candidate)
{
    const struct pd_declaration *at = candidate->declaration;
    enum detail detail = detail_needed(survey, candidate);
    if (detail == NAME)
        return candidate->name;
    if (!at->file)
        return pd_arena_printf(survey->arena, "%s [0x%" PRIx64 "]", candidate->name, at->address);
    char line[16] = "", number[16] = "";
    if (detail >= LINE && at->line)
        snprintf(line, sizeof line, ":%" PRIu32, at->line);
    if (detail >= NUMBER && at->number)
        snprintf(number, sizeof number, "#%" PRIu32, at->number - 1);
    return pd_arena_printf(survey->arena, "%s [%s%s%s]", candidate->name,
                           with_folders(at->file, (int)detail - NUMBER), line, number);
}

static void free_survey(struct survey *survey)
{
    VEC_FREE(&survey->candidates);
    pd_map_free(&survey->numbers);
    pd_map_free(&survey->sizes);
    pd_map_free(&survey->globals);
    pd_map_free(&survey->original);
}

perfdata_error *pd_tell_namesakes_apart(pd_places *places, struct pd_arena *arena)
{
    AUTO(free_survey) struct survey survey = {.arena = arena};
    VEC_FOREACH (place, places)
        if (place->function && !pd_map_get(&survey.numbers, key_of(place)))
            TRY(add_candidate(&survey, place));
    VEC_FOREACH (candidate, &survey.candidates)
        TRY_ALLOC(candidate->name = new_name(&survey, candidate));
    VEC_FOREACH (place, places) {
        if (!place->function || !place->declaration)
            continue;
        PD_ASSUME(survey.candidates.items);
        const char *name =
            survey.candidates.items[pd_map_get(&survey.numbers, key_of(place)) - 1].name;
        if (name != place->function && place->short_name == place->function &&
            !pd_starts_with(name, place->function))
            place->short_name = NULL; /* it has the number that the name has lost */
        place->function = name;
    }
    return NULL;
}
