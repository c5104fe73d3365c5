/* A draft: a private copy of a shared profile, for transforms to change. Objects and text stay
 * shared. No stack, frame or function ever changes its number; one that has gone is no longer
 * referred to. */
#ifndef PD_ANALYSIS_DRAFT_H
#define PD_ANALYSIS_DRAFT_H

#include "model/profile.h"

/* Set the profile to the shared one, and zero the rest. */
struct pd_draft {
    struct pd_profile profile;
    bool owns_names, owns_frames, owns_stacks;
    uint32_t *new_stacks;  /* for each stack, what its samples now have; NULL if all keep theirs */
    uint32_t *merged_into; /* for each function below `merged_count`, what took its place; or 0 */
    size_t merged_count;
    struct pd_arena arena;
};

/* These copy a part of the profile, unless that was done. */
perfdata_error *pd_draft_own_names(struct pd_draft *draft);  /* locations and functions */
perfdata_error *pd_draft_own_frames(struct pd_draft *draft); /* and their names */
perfdata_error *pd_draft_own_stacks(struct pd_draft *draft);

/* The draft owns its names, and the text outlives it. */
perfdata_error *pd_draft_add_function(struct pd_draft *draft, struct pd_function function,
                                      uint32_t *number);

/* Adds a frame that has only this name. The draft owns its frames. A name that is NULL is a lack of
 * memory. */
perfdata_error *pd_draft_add_label(struct pd_draft *draft, const char *name, uint32_t *frame);

void pd_draft_free(struct pd_draft *draft);

#endif
