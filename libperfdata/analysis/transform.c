#include "analysis/transform.h"

#include "model/pattern.h"

/* Replaces a borrowed vector's items by a copy. */
#define COPY_ITEMS(vec, owned)                                                                     \
    do {                                                                                           \
        void *copy = malloc((vec)->count * sizeof *(vec)->items);                                  \
        TRY_ALLOC(copy);                                                                           \
        (vec)->items = memcpy(copy, (vec)->items, (vec)->count * sizeof *(vec)->items);            \
        (vec)->capacity = (vec)->count;                                                            \
        (owned) = true;                                                                            \
    } while (0)

static void drop_inlined(struct pd_profile *profile)
{
    VEC_FOREACH (frame, &profile->frames) {
        if (frame->levels) {
            frame->first_location += frame->levels - 1;
            frame->levels = 1;
        }
    }
}

/* Makes a root of each stack that enters a marked function, and marks what is below. */
static perfdata_error *cut_callers(struct pd_profile *profile, const bool *marks, bool *kept)
{
    size_t frame_count = profile->frames.count;
    AUTO_FREE uint32_t *as_root = calloc(frame_count, sizeof *as_root);
    TRY_ALLOC(as_root);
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
        kept[i] = kept[stack->parent] || as_root[stack->frame];
        if (kept[i] && !kept[stack->parent])
            *stack = (struct pd_stack){.frame = as_root[stack->frame]};
    }
    return NULL;
}

static perfdata_error *keep_below(struct pd_transformed *result, const char *pattern)
{
    AUTO_FREE bool *marks = NULL;
    COPY_ITEMS(&result->profile.stacks, result->owns_stacks);
    TRY(pd_mark_functions(&result->profile, pattern, &marks));
    return cut_callers(&result->profile, marks, result->kept_stacks);
}

static perfdata_error *keep_objects(struct pd_transformed *result,
                                    const struct perfdata_filter *filter)
{
    const struct pd_profile *profile = &result->profile;
    AUTO_FREE bool *wanted = calloc(profile->objects.list.count + 1, sizeof *wanted);
    TRY_ALLOC(wanted);
    for (size_t i = 1; i <= profile->objects.list.count; i++) {
        const char *path = pd_object_of(profile, i)->path;
        wanted[i] = pd_matches_any(filter->objects, path) ||
                    pd_matches_any(filter->objects, basename(path));
    }
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[i].frame];
        result->kept_stacks[i] =
            wanted[frame->object] && (!filter->below || result->kept_stacks[i]);
    }
    return NULL;
}

perfdata_error *pd_transform(const struct pd_profile *shared, const struct perfdata_filter *filter,
                             struct pd_transformed *result)
{
    result->profile = *shared;
    if (filter->no_inline || filter->below)
        COPY_ITEMS(&result->profile.frames, result->owns_frames);
    if (filter->no_inline)
        drop_inlined(&result->profile);
    if (filter->below || filter->objects)
        TRY_ALLOC(result->kept_stacks = calloc(shared->stacks.count, sizeof(bool)));
    if (filter->below)
        TRY(keep_below(result, filter->below));
    return filter->objects ? keep_objects(result, filter) : NULL;
}

void pd_transformed_free(struct pd_transformed *transformed)
{
    if (transformed->owns_frames)
        VEC_FREE(&transformed->profile.frames);
    if (transformed->owns_stacks)
        VEC_FREE(&transformed->profile.stacks);
    free(transformed->kept_stacks);
    *transformed = (struct pd_transformed){0};
}
