/* The transforms that change the shape of stacks. Each takes one pass over the tree. */
#ifndef PD_ANALYSIS_RESHAPE_H
#define PD_ANALYSIS_RESHAPE_H

#include "analysis/draft.h"
#include "base/stop.h"

perfdata_error *pd_drop_inlined(struct pd_draft *draft);

/* Makes a root of each stack that enters a marked function. */
perfdata_error *pd_cut_callers(struct pd_draft *draft, const bool *marks);

/* Takes the locations that are marked out of every stack, so that their cost is their caller's. A
 * stack that loses them all has the one function [hidden]. To be called once at most. */
perfdata_error *pd_hide_locations(struct pd_draft *draft, const bool *hidden);

/* Where a marked function is called below itself, the inner call takes the place of the outer one
 * and of all between them. */
perfdata_error *pd_fold_recursion(struct pd_draft *draft, const bool *marks, struct pd_stop stop);

#endif
