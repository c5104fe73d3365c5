/* An edited profile: a private copy of a shared profile, for transforms to change. Objects and text
 * stay shared. No stack, frame or function ever changes its number; one that has gone is no longer
 * referred to. */
#pragma once

#include "model/profile.h"

/* Set the profile to the shared one, and zero the rest. */
struct pd_edited_profile {
    struct pd_profile profile;
    bool owns_names, owns_frames, owns_stacks;
    uint32_t *new_stacks;  /* for each stack, what its samples now have; NULL if all keep theirs */
    uint32_t *merged_into; /* for each function below `merged_count`, what took its place; or 0 */
    size_t merged_count;
    struct pd_arena arena;
};

/* These copy a part of the profile, unless that was done. */
perfdata_error *pd_edited_own_names(struct pd_edited_profile *edited); /* locations and functions */
perfdata_error *pd_edited_own_frames(struct pd_edited_profile *edited); /* and their names */
perfdata_error *pd_edited_own_stacks(struct pd_edited_profile *edited);

/* The edited profile owns its names, and the text outlives it. */
perfdata_error *pd_edited_add_function(struct pd_edited_profile *edited,
                                       struct pd_function function, uint32_t *number);

/* Adds a frame that has only this name. The edited profile owns its frames. A name that is NULL is
 * a lack of memory. */
perfdata_error *pd_edited_add_label(struct pd_edited_profile *edited, const char *name,
                                    uint32_t *frame);

void pd_edited_free(struct pd_edited_profile *edited);
