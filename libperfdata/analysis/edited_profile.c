#include "analysis/edited_profile.h"

/* Gives a borrowed vector items of its own. On failure it has none. */
#define OWN(vec)                                                                                   \
    ({                                                                                             \
        void *copy = malloc((vec)->count * sizeof *(vec)->items);                                  \
        (vec)->items =                                                                             \
            copy ? memcpy(copy, (vec)->items, (vec)->count * sizeof *(vec)->items) : NULL;         \
        (vec)->capacity = (vec)->count;                                                            \
    })

perfdata_error *pd_edited_own_names(struct pd_edited_profile *edited)
{
    struct pd_profile *profile = &edited->profile;
    if (edited->owns_names)
        return NULL;
    edited->owns_names = true;
    OWN(&profile->locations);
    OWN(&profile->functions);
    TRY_ALLOC(profile->locations.items && profile->functions.items);
    return NULL;
}

perfdata_error *pd_edited_own_frames(struct pd_edited_profile *edited)
{
    if (edited->owns_frames)
        return NULL;
    edited->owns_frames = true;
    OWN(&edited->profile.frames);
    TRY_ALLOC(edited->profile.frames.items);
    return pd_edited_own_names(edited);
}

perfdata_error *pd_edited_own_stacks(struct pd_edited_profile *edited)
{
    if (edited->owns_stacks)
        return NULL;
    edited->owns_stacks = true;
    OWN(&edited->profile.stacks);
    TRY_ALLOC(edited->profile.stacks.items);
    return NULL;
}

perfdata_error *pd_edited_add_function(struct pd_edited_profile *edited,
                                       struct pd_function function, uint32_t *number)
{
    TRY_ALLOC(function.name && function.short_name);
    *number = edited->profile.functions.count;
    return VEC_PUSH(&edited->profile.functions, function);
}

perfdata_error *pd_edited_add_label(struct pd_edited_profile *edited, const char *name,
                                    uint32_t *frame)
{
    struct pd_profile *profile = &edited->profile;
    struct pd_location location = {0};
    TRY(pd_edited_add_function(edited, (struct pd_function){.name = name, .short_name = name},
                               &location.function));
    *frame = profile->frames.count;
    TRY(VEC_PUSH(&profile->frames, (struct pd_frame){.kind = PD_FRAME_LABEL,
                                                     .first_location = profile->locations.count,
                                                     .levels = 1}));
    return VEC_PUSH(&profile->locations, location);
}

void pd_edited_free(struct pd_edited_profile *edited)
{
    if (edited->owns_names) {
        VEC_FREE(&edited->profile.locations);
        VEC_FREE(&edited->profile.functions);
    }
    if (edited->owns_frames)
        VEC_FREE(&edited->profile.frames);
    if (edited->owns_stacks)
        VEC_FREE(&edited->profile.stacks);
    free(edited->new_stacks);
    free(edited->merged_into);
    pd_arena_free(&edited->arena);
    *edited = (struct pd_edited_profile){0};
}
