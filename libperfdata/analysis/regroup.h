/* The transforms that change what counts as one function: merging clones and instances, and
 * splitting unnamed code. They keep the stacks, and take a pass over the functions or frames. */
#pragma once

#include "analysis/edited_profile.h"

#include <perfdata/filter.h>

/* The name that a function has once it is merged with others. */
perfdata_error *pd_merged_name(struct pd_arena *arena, struct pd_function function,
                               enum perfdata_merge merge, const char **name);

/* Makes one function of those of an object that have one merged name. To be called once at most. */
perfdata_error *pd_merge_functions(struct pd_edited_profile *edited, enum perfdata_merge merge);

/* Makes a function of each range of addresses that has no name: `[libz.so.1+0x3e10..0x3f47]`. */
perfdata_error *pd_split_unnamed(struct pd_edited_profile *edited);
