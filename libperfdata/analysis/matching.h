/* Follows functions from one run to the next, for sums, diffs and trends.
 *
 * Add the runs one by one. Each function gets a number, which is the same in all runs that have it,
 * and which its clones and tiers share. Then settle the names. names/canonical.h says which
 * functions can be the same, and pairing.h chooses where a family has several.
 *
 * Most functions are alone in their family or are known from the same build, and cost a few
 * look-ups. A run's samples and fingerprints are read only if some function needs them. */
#pragma once

#include "analysis/pairing.h"

/* A function of one run. */
struct pd_run_function {
    const char *name, *short_name; /* NULL for an object's unnamed code */
    const struct pd_object *object;
    uint32_t place;  /* in the functions of its profile, or 0 */
    uint64_t scope;  /* the caller's key of the object; functions of two scopes are never one */
    uint32_t number; /* the result, from 1 */
};
typedef VEC(struct pd_run_function) pd_run_functions;

/* The database must stay open until the last run is matched. */
struct pd_matched_run {
    perfdata_db *db;
    int64_t id;
    const struct pd_snapshot *snapshot; /* if the caller has loaded it */
    struct pd_stop stop;
};

/* Set the first members and zero the rest. */
struct pd_matcher {
    bool is_same_work; /* the runs are of one benchmark, perhaps from different checkouts */
    bool is_backwards; /* the first run has the names to show, and not the last */

    VEC(struct pd_matched_function *) functions; /* by number - 1 */
    uint32_t runs;
    struct pd_strings texts;
    struct pd_map canonicals; /* by the number of a full name */
    struct pd_map families;   /* by a hash of a scope and a family name */
    struct pd_map by_build;   /* functions, by a hash of a build and a name that has a variable */
};

/* Sets an empty list to a profile's functions from 1 on, without their scopes. */
perfdata_error *pd_list_functions(const struct pd_profile *profile, pd_run_functions *functions);

perfdata_error *pd_match_run(struct pd_matcher *matcher, struct pd_matched_run run,
                             pd_run_functions *functions);

/* Gives each function a name that no other of its scope has. */
perfdata_error *pd_settle_names(struct pd_matcher *matcher);

/* After that. The short name is NULL if it has to be made. */
struct pd_function pd_matched_names(const struct pd_matcher *matcher, uint32_t number);

void pd_matcher_free(struct pd_matcher *matcher);
