/* Functions are grouped by ever more of their identity: name, file, line, number. A group that has
 * one function in it has enough. */
#include "symbols/namesakes.h"

#include "base/text.h"

#include <inttypes.h>

enum detail { NAME, FILE_NAME, LINE, NUMBER };

/* A name with a declaration. Several can be the same function, seen from different units. */
struct candidate {
    const char *name;
    const struct pd_declaration *declaration;
    uint64_t groups[NUMBER + 1]; /* hashes */
};

struct survey {
    VEC(struct candidate) candidates;
    struct pd_map numbers; /* of candidates, from 1, by the addresses of their two parts */
    struct pd_map sizes;   /* of groups, in functions */
};

static uint64_t key_of(const struct pd_place *place)
{
    return pd_hash_pair((uintptr_t)place->function, (uintptr_t)place->declaration);
}

static uint64_t hash_text(const char *text)
{
    return text ? pd_hash_bytes(text, strlen(text)) : 0;
}

static perfdata_error *add_candidate(struct survey *survey, const struct pd_place *place)
{
    const struct pd_declaration *declaration = place->declaration;
    struct candidate candidate = {place->function, declaration, {hash_text(place->function)}};
    uint64_t parts[] = {[FILE_NAME] = hash_text(declaration->file) + declaration->address,
                        [LINE] = declaration->line,
                        [NUMBER] = declaration->number};
    for (enum detail detail = FILE_NAME; detail <= NUMBER; detail++)
        candidate.groups[detail] = pd_hash_pair(candidate.groups[detail - 1], parts[detail]);
    TRY(VEC_PUSH(&survey->candidates, candidate));
    TRY(pd_map_add(&survey->numbers, key_of(place), survey->candidates.count));
    if (declaration->of_part || pd_map_get(&survey->sizes, candidate.groups[NUMBER]))
        return NULL;
    for (enum detail detail = NAME; detail <= NUMBER; detail++)
        TRY(pd_map_set(&survey->sizes, candidate.groups[detail],
                       pd_map_get(&survey->sizes, candidate.groups[detail]) + 1));
    return NULL;
}

/* NULL when memory runs out. */
static const char *new_name(const struct survey *survey, const struct candidate *candidate,
                            struct pd_arena *arena)
{
    const struct pd_declaration *at = candidate->declaration;
    const char *name = candidate->name;
    enum detail detail = NAME;
    while (detail < NUMBER && pd_map_get(&survey->sizes, candidate->groups[detail]) > 1)
        detail++;
    if (detail == NAME)
        return name;
    if (!at->file)
        return pd_arena_printf(arena, "%s [0x%" PRIx64 "]", name, at->address);
    if (detail == FILE_NAME || !at->line)
        return pd_arena_printf(arena, "%s [%s]", name, at->file);
    if (detail == LINE || !at->number)
        return pd_arena_printf(arena, "%s [%s:%" PRIu32 "]", name, at->file, at->line);
    return pd_arena_printf(arena, "%s [%s:%" PRIu32 "#%" PRIu32 "]", name, at->file, at->line,
                           at->number - 1);
}

static void free_survey(struct survey *survey)
{
    VEC_FREE(&survey->candidates);
    pd_map_free(&survey->numbers);
    pd_map_free(&survey->sizes);
}

perfdata_error *pd_tell_namesakes_apart(pd_places *places, struct pd_arena *arena)
{
    AUTO(free_survey) struct survey survey = {0};
    VEC_FOREACH (place, places)
        if (place->function && place->declaration && !pd_map_get(&survey.numbers, key_of(place)))
            TRY(add_candidate(&survey, place));
    bool any = false;
    VEC_FOREACH (candidate, &survey.candidates) {
        const char *name = new_name(&survey, candidate, arena);
        any |= name != candidate->name;
        TRY_ALLOC(candidate->name = name);
    }
    VEC_FOREACH (place, places)
        if (any && place->function && place->declaration)
            place->function =
                survey.candidates.items[pd_map_get(&survey.numbers, key_of(place)) - 1].name;
    return NULL;
}
