#include "view/functions.h"

#include "export/flame.h"
#include "model/pattern.h"

static perfdata_error *list(struct pd_functions *functions, const struct pd_profile *profile)
{
    TRY_ALLOC(functions->titles = calloc(profile->functions.count, sizeof *functions->titles));
    TRY_ALLOC(functions->keys = calloc(profile->functions.count, sizeof *functions->keys));
    VEC_FOREACH (location, &profile->locations) {
        uint32_t number = location->function;
        const char **title = &functions->titles[number];
        if (!number || *title)
            continue;
        TRY_ALLOC(*title = pd_function_title(&functions->arena, profile, number));
        functions->keys[number] = pd_flame_key(*title, pd_function_object(profile, number)->path);
        TRY(pd_map_set(&functions->by_key, functions->keys[number], number));
    }
    functions->profile = profile;
    return NULL;
}

perfdata_error *pd_functions_list(struct pd_functions *functions, const struct pd_profile *profile)
{
    if (functions->profile)
        return NULL;
    pd_functions_free(functions); /* what a failure left */
    return list(functions, profile);
}

static void forget_search(struct pd_functions *functions)
{
    functions->search = (struct pd_name_search){0};
    free(TAKE(functions->sought));
    free(TAKE(functions->matches));
    free(TAKE(functions->matching_stacks));
}

perfdata_error *pd_functions_search(struct pd_functions *functions, const char *text,
                                    struct pd_stop stop)
{
    if (text && pd_same_text(text, functions->sought))
        return NULL;
    forget_search(functions);
    if (!text || !*text)
        return NULL;
    const struct pd_profile *profile = functions->profile;
    AUTO_FREE struct pd_searched_name *names = calloc(profile->functions.count, sizeof *names);
    TRY_ALLOC(names);
    for (size_t i = 1; i < profile->functions.count; i++)
        names[i] =
            (struct pd_searched_name){functions->titles[i], profile->functions.items[i].short_name};
    TRY_ALLOC(functions->matches = calloc(profile->functions.count, sizeof(bool)));
    functions->search = (struct pd_name_search){text, stop};
    TRY(pd_search_names(&functions->search, names, profile->functions.count, functions->matches));
    TRY(pd_mark_stacks(functions->profile, functions->matches, &functions->matching_stacks));
    TRY_ALLOC(functions->sought = strdup(text));
    return NULL;
}

void pd_functions_free(struct pd_functions *functions)
{
    forget_search(functions);
    free(functions->titles);
    free(functions->keys);
    pd_map_free(&functions->by_key);
    pd_arena_free(&functions->arena);
    *functions = (struct pd_functions){0};
}
