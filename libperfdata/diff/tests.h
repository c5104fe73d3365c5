/* The tests of a comparison: which costs get one, with how much of alpha, and what each measured. A
 * look at runs while more are added is another chance of a false alarm, so each spends some alpha.
 */
#pragma once

#include "diff/state.h"

struct pd_test {
    struct perfdata_diff_change *change; /* in the diff's arena */
    const struct pd_series *series;
    uint32_t function; /* 0 for the total */
    enum pd_cost_kind kind;
    double alpha;
    double order; /* for pd_tests_sort() */
};

struct pd_tests {
    struct pd_test total, adjusted; /* the second has no change unless elapsed time has one */
    VEC(struct pd_test) list;
};

/* Fits the comparison's model, and fills in each change but for its verdict. `alpha` is the
 * comparison's part of the whole diff's, at this look. */
perfdata_error *pd_tests_make(struct pd_tests *tests, perfdata_diff *diff,
                              struct pd_comparison *comparison, double alpha);

void pd_tests_sort(struct pd_tests *tests);

static inline bool pd_test_has_grown(const struct pd_comparison *comparison,
                                     const struct pd_series *series, enum pd_side to, double alpha)
{
    return pd_has_grown(comparison, series, to, pd_mean(&comparison->model, series, !to), alpha);
}

/* The part of alpha that this look may spend, with so many runs a side. */
double pd_look_share(enum perfdata_diff_look look, size_t runs);

/* Whether the runs may end at this look. */
bool pd_may_stop(enum perfdata_diff_look look, size_t runs);

/* The change that is furthest from being ruled out as a regression, at the level `alpha`; NULL if
 * all are. With `has_cpu`, the diff judges processor time too. */
const struct perfdata_diff_change *pd_find_doubt(const struct pd_comparison *comparison,
                                                 const struct pd_tests *tests, double alpha,
                                                 bool has_cpu);
