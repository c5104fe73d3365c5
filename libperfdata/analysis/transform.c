#include "analysis/transform.h"

#include "analysis/regroup.h"
#include "analysis/search.h"
#include "analysis/system.h"
#include "base/stop.h"
#include "model/pattern.h"

/* The transforms that change the shape of stacks. Each takes one pass over the tree. */

static perfdata_error *drop_inlined(struct pd_edited_profile *edited)
{
    TRY(pd_edited_own_frames(edited));
    VEC_FOREACH (frame, &edited->profile.frames) {
        if (frame->levels) {
            frame->first_location += frame->levels - 1;
            frame->levels = 1;
        }
    }
    return NULL;
}

static bool is_cut_root(const struct pd_profile *profile, struct pd_stack stack)
{
    const struct pd_frame *frame = &profile->frames.items[stack.frame];
    uint32_t function = profile->locations.items[frame->first_location].function;
    return !stack.parent && frame->kind == PD_FRAME_LABEL &&
           pd_same_text(profile->functions.items[function].name, PD_TRUNCATED);
}

/* No sample ends in a restored frame, and an import makes the root of cut stacks before it joins
 * one. */
static perfdata_error *drop_inferred(struct pd_edited_profile *edited)
{
    struct pd_profile *profile = &edited->profile;
    TRY(pd_edited_own_stacks(edited));
    struct pd_stack *stacks = profile->stacks.items;
    for (uint32_t i = 1, cut_root = 0; i < profile->stacks.count; i++) {
        struct pd_stack parent = stacks[stacks[i].parent];
        if (!cut_root && is_cut_root(profile, stacks[i]))
            cut_root = i;
        else if (profile->frames.items[stacks[i].frame].inference & PD_JOINED)
            stacks[i].parent = cut_root;
        else if (profile->frames.items[parent.frame].inference & PD_RESTORED)
            stacks[i].parent = parent.parent;
    }
    return NULL;
}

/* Makes a root of each stack that enters a marked function. */
static perfdata_error *cut_callers(struct pd_edited_profile *edited, const bool *marks)
{
    struct pd_profile *profile = &edited->profile;
    size_t frame_count = profile->frames.count;
    TRY(pd_edited_own_frames(edited));
    TRY(pd_edited_own_stacks(edited));
    AUTO_FREE uint32_t *as_root = calloc(frame_count, sizeof *as_root);
    AUTO_FREE bool *is_below = calloc(profile->stacks.count, sizeof *is_below);
    TRY_ALLOC(as_root && is_below);
    for (uint32_t i = 1; i < frame_count; i++) {
        struct pd_frame cut = profile->frames.items[i];
        cut.levels = pd_marked_levels(profile, marks, i);
        if (cut.levels == profile->frames.items[i].levels) {
            as_root[i] = i;
        } else if (cut.levels) {
            as_root[i] = profile->frames.count;
            TRY(VEC_PUSH(&profile->frames, cut));
        }
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack *stack = &profile->stacks.items[i];
        is_below[i] = is_below[stack->parent] || as_root[stack->frame];
        if (is_below[i] && !is_below[stack->parent])
            *stack = (struct pd_stack){.frame = as_root[stack->frame]};
    }
    return NULL;
}

/* A frame that loses all its levels is marked in `gone`, and stays as it was. */
static perfdata_error *hide_levels(struct pd_profile *profile, const bool *hidden, size_t number,
                                   bool *gone)
{
    struct pd_frame *frame = &profile->frames.items[number];
    size_t first = profile->locations.count;
    if (!memchr(&hidden[frame->first_location], true, frame->levels))
        return NULL;
    for (size_t i = frame->first_location; i < frame->first_location + frame->levels; i++)
        if (!hidden[i])
            TRY(VEC_PUSH(&profile->locations, profile->locations.items[i]));
    gone[number] = profile->locations.count == first;
    if (!gone[number]) {
        frame->first_location = first;
        frame->levels = profile->locations.count - first;
    }
    return NULL;
}

/* Takes the locations that are marked out of every stack, so that their cost is their caller's. A
 * stack that loses them all has the one function [hidden]. To be called once at most. */
static perfdata_error *hide_locations(struct pd_edited_profile *edited, const bool *hidden)
{
    struct pd_profile *profile = &edited->profile;
    TRY(pd_edited_own_frames(edited));
    TRY(pd_edited_own_stacks(edited));
    AUTO_FREE bool *gone = calloc(profile->frames.count, sizeof *gone);
    uint32_t *moved = edited->new_stacks = calloc(profile->stacks.count, sizeof *moved), empty = 0;
    TRY_ALLOC(gone && moved);
    for (size_t i = 1; i < profile->frames.count; i++)
        TRY(hide_levels(profile, hidden, i, gone));
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack *stack = &profile->stacks.items[i];
        uint32_t parent = moved[stack->parent] == empty ? 0 : moved[stack->parent];
        if (gone[stack->frame] && (parent || empty)) {
            moved[i] = parent ?: empty;
            continue;
        }
        if (gone[stack->frame]) { /* the first stack that is empty stands for all */
            empty = i;
            TRY(pd_edited_add_label(edited, "[hidden]", &stack->frame));
        }
        stack->parent = parent;
        moved[i] = i;
    }
    return NULL;
}

struct folder {
    struct pd_profile *profile;
    const bool *marks;
    pd_path levels;       /* of the frame that is being made, outermost first */
    struct pd_map frames; /* those that were made, by a hash of their place and their levels */
};

static void free_folder(struct folder *folder)
{
    VEC_FREE(&folder->levels);
    pd_map_free(&folder->frames);
}

/* If the function is on the way to `*parent` and the levels, cuts those back to its caller. */
static perfdata_error *cut_back(struct folder *folder, uint32_t function, uint32_t *parent,
                                bool *was_cut)
{
    const struct pd_profile *profile = folder->profile;
    const struct pd_location *locations = profile->locations.items;
    for (size_t i = 0; i < folder->levels.count; i++) {
        if (locations[folder->levels.items[i]].function == function) {
            folder->levels.count = i;
            *was_cut = true;
            return NULL;
        }
    }
    for (uint32_t stack = *parent; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++) {
            if (locations[frame->first_location + level].function != function)
                continue;
            *parent = profile->stacks.items[stack].parent;
            *was_cut |= folder->levels.count || level + 1 < frame->levels;
            folder->levels.count = 0;
            for (uint32_t outer = frame->levels - 1; outer > level; outer--)
                TRY(VEC_PUSH(&folder->levels, frame->first_location + outer));
            return NULL;
        }
    }
    return NULL;
}

static bool has_levels(const struct folder *folder, const struct pd_frame *frame)
{
    const struct pd_location *locations = folder->profile->locations.items;
    bool same = frame->levels == folder->levels.count;
    for (size_t i = 0; same && i < frame->levels; i++)
        same = !memcmp(&locations[frame->first_location + frame->levels - 1 - i],
                       &locations[folder->levels.items[i]], sizeof *locations);
    return same;
}

/* Sets `*number` to a frame at its place that has the folder's levels. */
static perfdata_error *remake_frame(struct folder *folder, uint32_t *number)
{
    struct pd_profile *profile = folder->profile;
    struct pd_frame frame = profile->frames.items[*number];
    uint64_t hash = *number;
    VEC_FOREACH (level, &folder->levels)
        hash = pd_hash_pair(
            hash, pd_hash_bytes(&profile->locations.items[*level], sizeof(struct pd_location)));
    MAP_FOREACH_MATCH (slot, &folder->frames, hash) {
        if (has_levels(folder, &profile->frames.items[slot->value])) {
            *number = slot->value;
            return NULL;
        }
    }
    if (folder->levels.count > UINT16_MAX || profile->locations.count > PD_MOST_ITEMS)
        return pd_too_many("inlined calls");
    frame.first_location = profile->locations.count;
    frame.levels = folder->levels.count;
    for (size_t i = frame.levels; i--;)
        TRY(VEC_PUSH(&profile->locations, profile->locations.items[folder->levels.items[i]]));
    *number = profile->frames.count;
    TRY(VEC_PUSH(&profile->frames, frame));
    return pd_map_add(&folder->frames, hash, *number);
}

/* Its parent is folded already, so has each marked function once at most. */
static perfdata_error *fold_stack(struct folder *folder, struct pd_stack *stack)
{
    struct pd_frame frame = folder->profile->frames.items[stack->frame];
    bool has_other_levels = false;
    folder->levels.count = 0;
    for (uint32_t location = frame.first_location + frame.levels;
         location-- > frame.first_location;) {
        uint32_t function = folder->profile->locations.items[location].function;
        if (folder->marks[function])
            TRY(cut_back(folder, function, &stack->parent, &has_other_levels));
        TRY(VEC_PUSH(&folder->levels, location));
    }
    return has_other_levels ? remake_frame(folder, &stack->frame) : NULL;
}

/* Where a marked function is called below itself, the inner call takes the place of the outer one
 * and of all between them. */
static perfdata_error *fold_recursion(struct pd_edited_profile *edited, const bool *marks,
                                      struct pd_stop stop)
{
    AUTO(free_folder) struct folder folder = {.profile = &edited->profile, .marks = marks};
    TRY(pd_edited_own_frames(edited));
    TRY(pd_edited_own_stacks(edited));
    for (size_t i = 1; i < edited->profile.stacks.count; i++) {
        TRY(pd_stop_check_at(stop, i));
        TRY(fold_stack(&folder, &edited->profile.stacks.items[i]));
    }
    return NULL;
}

static void mark_merged(const struct pd_edited_profile *edited, bool *marks)
{
    for (size_t i = 1; i < edited->merged_count; i++)
        marks[edited->merged_into[i]] |= marks[i];
}

enum scope { FUNCTIONS, FUNCTIONS_AND_OBJECTS };

/* `patterns` end in NULL, or are NULL. The caller frees the marks. */
static perfdata_error *mark(struct pd_transformed *result, const char *const *patterns,
                            enum scope scope, bool **marks)
{
    const struct pd_profile *profile = &result->edited.profile;
    TRY_ALLOC(*marks = calloc(profile->functions.count, sizeof **marks));
    for (; patterns && *patterns; patterns++) {
        bool found = false;
        TRY(pd_search_functions(profile, *patterns, *marks, &found));
        for (size_t i = 1; scope == FUNCTIONS_AND_OBJECTS && i < profile->functions.count; i++)
            if (pd_object_matches(*patterns, pd_function_object(profile, i)))
                found = (*marks)[i] = true;
        if (!found && !result->advice)
            TRY_ALLOC(result->advice = pd_describe_miss(
                          &result->edited.arena, profile,
                          scope == FUNCTIONS ? "function" : "function or object", *patterns));
    }
    mark_merged(&result->edited, *marks);
    return NULL;
}

/* Keeps the stacks that have a marked function, or those that have none. */
static perfdata_error *keep_by_functions(struct pd_transformed *result, const bool *marks,
                                         bool wanted)
{
    const struct pd_profile *profile = &result->edited.profile;
    AUTO_FREE bool *stacks = NULL;
    TRY(pd_mark_stacks(profile, marks, &stacks));
    for (size_t i = 0; i < profile->stacks.count; i++)
        result->kept_stacks[i] &= stacks[i] == wanted;
    return NULL;
}

static perfdata_error *keep_by_objects(struct pd_transformed *result, const char *const *patterns)
{
    const struct pd_profile *profile = &result->edited.profile;
    AUTO_FREE bool *wanted = calloc(profile->objects.list.count + 1, sizeof *wanted);
    TRY_ALLOC(wanted);
    for (; *patterns; patterns++)
        for (size_t i = 1; i <= profile->objects.list.count; i++)
            wanted[i] |= pd_object_matches(*patterns, pd_object_of(profile, i));
    for (size_t i = 0; i < profile->stacks.count; i++)
        result->kept_stacks[i] &=
            wanted[profile->frames.items[profile->stacks.items[i].frame].object];
    return NULL;
}

static perfdata_error *choose_stacks(struct pd_transformed *result,
                                     const struct perfdata_filter *filter)
{
    AUTO_FREE bool *dropped = NULL, *roots = NULL;
    size_t count = result->edited.profile.stacks.count;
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
    return cut_callers(&result->edited, roots);
}

/* What is asked for by name is shown even if it is the system's. */
static perfdata_error *hide(struct pd_transformed *result, const struct perfdata_filter *filter)
{
    const struct pd_profile *profile = &result->edited.profile;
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
    return hide_locations(&result->edited, hidden);
}

static perfdata_error *fold(struct pd_transformed *result, const struct perfdata_filter *filter)
{
    AUTO_FREE bool *marks = NULL;
    TRY(mark(result, filter->fold, FUNCTIONS, &marks));
    return fold_recursion(
        &result->edited, marks,
        (struct pd_stop){.wanted = filter->stop, .context = filter->stop_context});
}

perfdata_error *pd_transform(const struct pd_profile *shared, const struct perfdata_filter *filter,
                             struct pd_transformed *result)
{
    result->edited.profile = *shared;
    if (filter->no_infer)
        TRY(drop_inferred(&result->edited));
    if (filter->no_inline)
        TRY(drop_inlined(&result->edited));
    if (filter->split_unnamed)
        TRY(pd_split_unnamed(&result->edited));
    if (filter->objects || filter->drop || filter->below)
        TRY(choose_stacks(result, filter));
    if (filter->hide || filter->show || filter->my_code)
        TRY(hide(result, filter));
    if (filter->merge)
        TRY(pd_merge_functions(&result->edited, filter->merge));
    return filter->fold ? fold(result, filter) : NULL;
}

void pd_transformed_free(struct pd_transformed *transformed)
{
    pd_edited_free(&transformed->edited);
    free(TAKE(transformed->kept_stacks));
    transformed->advice = NULL;
}

perfdata_error *pd_require_functions(const struct pd_transformed *transformed, const char *pattern,
                                     bool **marks)
{
    const struct pd_profile *profile = &transformed->edited.profile;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    bool found = false;
    TRY_ALLOC(*marks = calloc(profile->functions.count, sizeof **marks));
    TRY(pd_search_functions(profile, pattern, *marks, &found));
    mark_merged(&transformed->edited, *marks);
    if (found)
        return NULL;
    const char *message = pd_describe_miss(&arena, profile, "function", pattern);
    TRY_ALLOC(message);
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s", message);
}
