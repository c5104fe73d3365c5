/* Finding the functions that a user means, and the nearest ones when there are none. */
#ifndef PD_ANALYSIS_SEARCH_H
#define PD_ANALYSIS_SEARCH_H

#include "model/profile.h"

/* Sets the marks of the functions that a pattern names, and leaves the others. A pattern that
 * matches no full or short name may be a caption that was copied from a report. */
perfdata_error *pd_search_functions(const struct pd_profile *profile, const char *pattern,
                                    bool *marks, bool *found);

/* A sentence that says that nothing is called `pattern`, with the nearest names. `things` is what
 * was sought, such as "function". NULL when memory runs out. */
const char *pd_describe_miss(struct pd_arena *arena, const struct pd_profile *profile,
                             const char *things, const char *pattern);

#endif
