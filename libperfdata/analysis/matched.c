/* The names of the functions that were matched. */
#include "analysis/matched.h"

#include "analysis/matching.h"

/* Where it is enough, the family's name is one that a budget can rely on. */
static const char *preferred_name(const struct pd_matcher *matcher,
                                  const struct pd_matched_function *function)
{
    const struct pd_canonical *canonical = &function->shown->canonical;
    return matcher->is_same_work && function->family->count == 1 && !canonical->is_anonymous
               ? canonical->family
               : canonical->name;
}

static uint64_t key_of_name(const struct pd_matched_function *function)
{
    return pd_hash_pair(function->scope, (uintptr_t)function->name);
}

/* `taken` has the names that functions have, or that several wanted. */
static perfdata_error *add_declaration(struct pd_matcher *matcher, struct pd_map *taken,
                                       struct pd_matched_function *function)
{
    const char *name = function->name, *file = function->seen.evidence.file;
    struct pd_arena *arena = &matcher->texts.arena;
    for (uint32_t attempt = file ? 1 : 2; pd_map_get(taken, key_of_name(function)); attempt++) {
        TRY_ALLOC(function->name = attempt == 1 ? pd_arena_printf(arena, "%s [%s]", name, file)
                                                : pd_arena_printf(arena, "%s [%s#%u]", name,
                                                                  file ?: "", attempt));
        TRY(pd_strings_intern(&matcher->texts, &function->name));
    }
    return pd_map_add_pointer(taken, key_of_name(function), function);
}

/* Of those that want one name, the latest to have had it keeps it, unless it is a bare name. */
perfdata_error *pd_settle_names(struct pd_matcher *matcher)
{
    AUTO(pd_map_free) struct pd_map owners = {0}, shared = {0};
    VEC_FOREACH (item, &matcher->functions) {
        struct pd_matched_function *function = *item;
        function->name = preferred_name(matcher, function);
        struct pd_map_slot *slot = pd_map_match(&owners, key_of_name(function), NULL);
        if (!slot)
            TRY(pd_map_add_pointer(&owners, key_of_name(function), function));
        else
            TRY(pd_map_set(&shared, key_of_name(function), true));
        if (slot && function->run >= ((struct pd_matched_function *)slot->pointer)->run)
            slot->pointer = function;
    }
    VEC_FOREACH (item, &matcher->functions) {
        uint64_t key = key_of_name(*item);
        if (pd_map_get(&shared, key) &&
            (pd_map_get_pointer(&owners, key) != *item || !(*item)->shown->canonical.variables))
            TRY(add_declaration(matcher, &owners, *item));
    }
    return NULL;
}

struct pd_function pd_matched_names(const struct pd_matcher *matcher, uint32_t number)
{
    const struct pd_matched_function *function = matcher->functions.items[number - 1];
    const struct spelling *shown = function->shown;
    if (!shown->short_name)
        return (struct pd_function){0};
    return (struct pd_function){.name = function->name,
                                .short_name =
                                    function->name == shown->name ? shown->short_name : NULL};
}
