/* Finding the functions that a user's pattern means, in one pass over a profile's names. If there
 * are none, pd_describe_miss() looks for the nearest ones. */
#pragma once

#include "model/profile.h"

/* Sets the marks of the functions that a pattern names, and leaves the others. A pattern that
 * matches no full or short name may be a display name that was copied from a report. */
perfdata_error *pd_search_functions(const struct pd_profile *profile, const char *pattern,
                                    bool *marks, bool *found);

/* A sentence that says that nothing is called `pattern`, with the nearest names. `things` is what
 * was sought, such as "function". NULL when memory runs out. */
const char *pd_describe_miss(struct pd_arena *arena, const struct pd_profile *profile,
                             const char *things, const char *pattern);
