/* The functions of a selection as the page knows them. They are listed once for each cached
 * selection, and a search then takes one pass over their names. */
#pragma once

#include "model/profile.h"
#include "view/name_search.h"

/* All zero is empty. */
struct pd_functions {
    const struct pd_profile *profile;
    const char **titles;  /* NULL for a function that no location has */
    uint64_t *keys;       /* see pd_flame_key() */
    struct pd_map by_key; /* their numbers */
    struct pd_arena arena;

    /* Of the last search; NULL if it was for nothing. */
    char *sought;
    struct pd_name_search search;
    bool *matches, *matching_stacks;
};

/* Does its work once. The profile must outlive the result. */
perfdata_error *pd_functions_list(struct pd_functions *functions, const struct pd_profile *profile);

/* The text may be NULL. */
perfdata_error *pd_functions_search(struct pd_functions *functions, const char *text,
                                    struct pd_stop stop);

void pd_functions_free(struct pd_functions *functions);
