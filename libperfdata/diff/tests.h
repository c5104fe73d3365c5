/* The tests of a comparison: which costs get one, with how much of alpha, and what each measured.
 */
#ifndef PD_DIFF_TESTS_H
#define PD_DIFF_TESTS_H

#include "diff/state.h"

struct pd_test {
    struct perfdata_diff_change *change; /* in the diff's arena */
    const struct pd_series *series;
    uint32_t function; /* 0 for the total */
    enum pd_measure measure;
    double alpha;
    double order; /* for pd_tests_sort() */
};

struct pd_tests {
    struct pd_test total;
    VEC(struct pd_test) list;
};

/* Fits the comparison's model, and fills in each change but for its verdict. `alpha` is the
 * comparison's part of the whole diff's. */
perfdata_error *pd_tests_make(struct pd_tests *tests, perfdata_diff *diff,
                              struct pd_comparison *comparison, double alpha);

void pd_tests_sort(struct pd_tests *tests);

static inline bool pd_test_has_grown(const struct pd_comparison *comparison,
                                     const struct pd_series *series, enum pd_side to, double alpha)
{
    return pd_has_grown(comparison, series, to, pd_mean(&comparison->model, series, !to), alpha);
}

#endif
