/* Matching names against what a user typed. Only `*` is special, because brackets, dots and
 * question marks are common in names. */
#pragma once

#include "model/profile.h"

/* A NULL `text` matches nothing. */
bool pd_matches(const char *pattern, const char *text);
bool pd_matches_any(const char *const *patterns, const char *text); /* they end in NULL */

/* By its path, or the last part of that. */
bool pd_object_matches(const char *pattern, const struct pd_object *object);

/* A function's pattern matches its short name, its canonical name, or its full name, in which it
 * may leave out the parameters and what names/suffix.h lists. It is taken literally where it is
 * some function's whole name, since names have stars too: `f(char*)`, `JS:*f`. */
struct pd_function_pattern {
    const char *text;
    bool literal;
};

struct pd_function_pattern pd_function_pattern(const struct pd_profile *profile, const char *text);
bool pd_function_matches(struct pd_function_pattern pattern, const struct pd_function *function);

/* Whether each of the profile's functions matches. The caller frees the array. */
perfdata_error *pd_mark_functions(const struct pd_profile *profile, const char *pattern,
                                  bool **marks);

/* How many of a frame's levels remain if those outside its outermost marked function are dropped;
 * 0 if none is marked. */
uint32_t pd_marked_levels(const struct pd_profile *profile, const bool *marks, uint32_t frame);

/* Whether each of the profile's stacks has a marked function. The caller frees the array. */
perfdata_error *pd_mark_stacks(const struct pd_profile *profile, const bool *marks, bool **stacks);
