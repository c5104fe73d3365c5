#include "analysis/draft.h"

/* Gives a borrowed vector items of its own. On failure it has none. */
#define OWN(vec)                                                                                   \
    ({                                                                                             \
        void *copy = malloc((vec)->count * sizeof *(vec)->items);                                  \
        (vec)->items =                                                                             \
            copy ? memcpy(copy, (vec)->items, (vec)->count * sizeof *(vec)->items) : NULL;         \
        (vec)->capacity = (vec)->count;                                                            \
    })

perfdata_error *pd_draft_own_names(struct pd_draft *draft)
{
    struct pd_profile *profile = &draft->profile;
    if (draft->owns_names)
        return NULL;
    draft->owns_names = true;
    OWN(&profile->locations);
    OWN(&profile->functions);
    TRY_ALLOC(profile->locations.items && profile->functions.items);
    return NULL;
}

perfdata_error *pd_draft_own_frames(struct pd_draft *draft)
{
    if (draft->owns_frames)
        return NULL;
    draft->owns_frames = true;
    OWN(&draft->profile.frames);
    TRY_ALLOC(draft->profile.frames.items);
    return pd_draft_own_names(draft);
}

perfdata_error *pd_draft_own_stacks(struct pd_draft *draft)
{
    if (draft->owns_stacks)
        return NULL;
    draft->owns_stacks = true;
    OWN(&draft->profile.stacks);
    TRY_ALLOC(draft->profile.stacks.items);
    return NULL;
}

perfdata_error *pd_draft_add_function(struct pd_draft *draft, struct pd_function function,
                                      uint32_t *number)
{
    TRY_ALLOC(function.name && function.short_name);
    *number = draft->profile.functions.count;
    return VEC_PUSH(&draft->profile.functions, function);
}

perfdata_error *pd_draft_add_label(struct pd_draft *draft, const char *name, uint32_t *frame)
{
    struct pd_profile *profile = &draft->profile;
    struct pd_location location = {0};
    TRY(pd_draft_add_function(draft, (struct pd_function){.name = name, .short_name = name},
                              &location.function));
    *frame = profile->frames.count;
    TRY(VEC_PUSH(&profile->frames, (struct pd_frame){.kind = PD_FRAME_LABEL,
                                                     .first_location = profile->locations.count,
                                                     .levels = 1}));
    return VEC_PUSH(&profile->locations, location);
}

void pd_draft_free(struct pd_draft *draft)
{
    if (draft->owns_names) {
        VEC_FREE(&draft->profile.locations);
        VEC_FREE(&draft->profile.functions);
    }
    if (draft->owns_frames)
        VEC_FREE(&draft->profile.frames);
    if (draft->owns_stacks)
        VEC_FREE(&draft->profile.stacks);
    free(draft->new_stacks);
    free(draft->merged_into);
    pd_arena_free(&draft->arena);
    *draft = (struct pd_draft){0};
}
