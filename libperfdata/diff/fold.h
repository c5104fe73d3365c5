/* Changes that are part of a larger one: growth below a caller that got faster, and the many
 * functions that come, go and trade cost when one piece of code is rewritten. */
#pragma once

#include "diff/tests.h"

/* Set the first member and zero the rest. */
struct pd_folding {
    const struct pd_comparison *comparison;

    struct perfdata_diff_change **callers; /* by function: its inclusive change; 0 is the total */
    bool *has_fallen;                      /* likewise */
    bool *outweighs;                       /* likewise */
    uint32_t *fallen_above;                /* by node: 1 + the nearest that has, or 0 */
    bool *marks;                           /* scratch, by node */
    double *sums;                          /* scratch, by function */
};

/* Finds the callers whose inclusive cost fell, at the level `alpha`. */
perfdata_error *pd_folding_init(struct pd_folding *folding, const struct pd_tests *tests,
                                double alpha);
void pd_folding_free(struct pd_folding *folding);

/* If the growth of the marked nodes lies below such callers, it makes the test's change a part of
 * the foremost, makes that an improvement, and returns true. */
bool pd_outweigh(struct pd_folding *folding, const struct pd_test *test, const bool *nodes);

/* Once all have their verdicts, makes moved, new and vanished functions a part of the change that
 * explains them, where one explains several. */
perfdata_error *pd_fold(struct pd_folding *folding, const struct pd_tests *tests);
