/* Where a regression happened: by which callers, and on which lines. */
#ifndef PD_DIFF_EXPLAIN_H
#define PD_DIFF_EXPLAIN_H

#include "diff/state.h"

/* Sets the path and lines of a regression of `function`, whose cost is in the marked nodes. */
perfdata_error *pd_diff_explain(const struct pd_comparison *comparison, uint32_t function,
                                const bool *marks, struct pd_arena *arena,
                                struct perfdata_diff_change *change);

#endif
