#include "analysis/transform.h"

#include "analysis/regroup.h"
#include "analysis/reshape.h"
#include "analysis/search.h"
#include "analysis/system.h"
#include "model/pattern.h"

static bool object_matches(const char *pattern, const struct pd_object *object)
{
    return object->path &&
           (pd_matches(pattern, object->path) || pd_matches(pattern, basename(object->path)));
}

static void mark_merged(const struct pd_draft *draft, bool *marks)
{
    for (size_t i = 1; i < draft->merged_count; i++)
        marks[draft->merged_into[i]] |= marks[i];
}

enum scope { FUNCTIONS, FUNCTIONS_AND_OBJECTS };

/* `patterns` end in NULL, or are NULL. The caller frees the marks. */
static perfdata_error *mark(struct pd_transformed *result, const char *const *patterns,
                            enum scope scope, bool **marks)
{
    const struct pd_profile *profile = &result->draft.profile;
    TRY_ALLOC(*marks = calloc(profile->functions.count, sizeof **marks));
    for (; patterns && *patterns; patterns++) {
        bool found = false;
        TRY(pd_search_functions(profile, *patterns, *marks, &found));
        for (size_t i = 1; scope == FUNCTIONS_AND_OBJECTS && i < profile->functions.count; i++)
            if (object_matches(*patterns, pd_function_object(profile, i)))
                found = (*marks)[i] = true;
        if (!found && !result->advice)
            TRY_ALLOC(result->advice = pd_describe_miss(
                          &result->draft.arena, profile,
                          scope == FUNCTIONS ? "function" : "function or object", *patterns));
    }
    mark_merged(&result->draft, *marks);
    return NULL;
}

/* Keeps the stacks that have a marked function, or those that have none. */
static perfdata_error *keep_by_functions(struct pd_transformed *result, const bool *marks,
                                         bool wanted)
{
    const struct pd_profile *profile = &result->draft.profile;
    AUTO_FREE bool *stacks = NULL;
    TRY(pd_mark_stacks(profile, marks, &stacks));
    for (size_t i = 0; i < profile->stacks.count; i++)
        result->kept_stacks[i] &= stacks[i] == wanted;
    return NULL;
}

static perfdata_error *keep_by_objects(struct pd_transformed *result, const char *const *patterns)
{
    const struct pd_profile *profile = &result->draft.profile;
    AUTO_FREE bool *wanted = calloc(profile->objects.list.count + 1, sizeof *wanted);
    TRY_ALLOC(wanted);
    for (; *patterns; patterns++)
        for (size_t i = 1; i <= profile->objects.list.count; i++)
            wanted[i] |= object_matches(*patterns, pd_object_of(profile, i));
    for (size_t i = 0; i < profile->stacks.count; i++)
        result->kept_stacks[i] &=
            wanted[profile->frames.items[profile->stacks.items[i].frame].object];
    return NULL;
}

static perfdata_error *choose_stacks(struct pd_transformed *result,
                                     const struct perfdata_filter *filter)
{
    AUTO_FREE bool *dropped = NULL, *roots = NULL;
    size_t count = result->draft.profile.stacks.count;
    TRY_ALLOC(result->kept_stacks = malloc(count));
    memset(result->kept_stacks, true, count);
    if (filter->objects)
        TRY(keep_by_objects(result, filter->objects));
    if (filter->drop) {
        TRY(mark(result, filter->drop, FUNCTIONS_AND_OBJECTS, &dropped));
        TRY(keep_by_functions(result, dropped, false));
    }
    if (!filter->below)
        return NULL;
    TRY(mark(result, (const char *const[]){filter->below, NULL}, FUNCTIONS, &roots));
    TRY(keep_by_functions(result, roots, true));
    return pd_cut_callers(&result->draft, roots);
}

/* What is asked for by name is shown even if it is the system's. */
static perfdata_error *hide(struct pd_transformed *result, const struct perfdata_filter *filter)
{
    const struct pd_profile *profile = &result->draft.profile;
    AUTO_FREE bool *unwanted = NULL, *wanted = NULL;
    AUTO_FREE bool *hidden = calloc(profile->locations.count, sizeof *hidden);
    AUTO(pd_map_free)
    struct pd_map known = {0}; /* 1 + whether the system's, by function and file */
    TRY_ALLOC(hidden);
    TRY(mark(result, filter->hide, FUNCTIONS_AND_OBJECTS, &unwanted));
    TRY(mark(result, filter->show, FUNCTIONS_AND_OBJECTS, &wanted));
    for (size_t i = 1; i < profile->locations.count; i++) {
        struct pd_location location = profile->locations.items[i];
        uint64_t key = (uint64_t)location.function << 32 | location.file;
        if (filter->my_code && !pd_map_get(&known, key))
            TRY(pd_map_add(&known, key, 1 + pd_is_system_location(profile, location)));
        bool by_default = filter->my_code ? pd_map_get(&known, key) > 1 : !!filter->show;
        hidden[i] = unwanted[location.function] || (by_default && !wanted[location.function]);
    }
    return pd_hide_locations(&result->draft, hidden);
}

static perfdata_error *fold(struct pd_transformed *result, const struct perfdata_filter *filter)
{
    AUTO_FREE bool *marks = NULL;
    TRY(mark(result, filter->fold, FUNCTIONS, &marks));
    return pd_fold_recursion(
        &result->draft, marks,
        (struct pd_stop){.wanted = filter->stop, .context = filter->stop_context});
}

perfdata_error *pd_transform(const struct pd_profile *shared, const struct perfdata_filter *filter,
                             struct pd_transformed *result)
{
    result->draft.profile = *shared;
    if (filter->no_inline)
        TRY(pd_drop_inlined(&result->draft));
    if (filter->split_unnamed)
        TRY(pd_split_unnamed(&result->draft));
    if (filter->objects || filter->drop || filter->below)
        TRY(choose_stacks(result, filter));
    if (filter->hide || filter->show || filter->my_code)
        TRY(hide(result, filter));
    if (filter->merge)
        TRY(pd_merge_functions(&result->draft, filter->merge));
    return filter->fold ? fold(result, filter) : NULL;
}

void pd_transformed_free(struct pd_transformed *transformed)
{
    pd_draft_free(&transformed->draft);
    free(TAKE(transformed->kept_stacks));
    transformed->advice = NULL;
}

perfdata_error *pd_require_functions(const struct pd_transformed *transformed, const char *pattern,
                                     bool **marks)
{
    const struct pd_profile *profile = &transformed->draft.profile;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    bool found = false;
    TRY_ALLOC(*marks = calloc(profile->functions.count, sizeof **marks));
    TRY(pd_search_functions(profile, pattern, *marks, &found));
    mark_merged(&transformed->draft, *marks);
    if (found)
        return NULL;
    const char *message = pd_describe_miss(&arena, profile, "function", pattern);
    TRY_ALLOC(message);
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s", message);
}
