#include "diff/looks.h"

#include <math.h>

/* The early looks that count. Together they spend half of alpha. */
static const size_t stops[] = {3, 5, 8, 12, 20, 30, 50, 80, 120, 200};
static const double share_of_stop = 0.05;

/* A function is tested with many others, so ruling out its bare thresholds would take too long. */
static const double tolerance = 2;

double pd_look_share(enum perfdata_diff_look look, size_t runs)
{
    double share = look == PERFDATA_DIFF_EARLY_LOOK ? share_of_stop : 1;
    for (size_t i = 0; look == PERFDATA_DIFF_LAST_LOOK && i < COUNT_OF(stops); i++)
        share -= stops[i] < runs ? share_of_stop : 0;
    return share;
}

bool pd_may_stop(enum perfdata_diff_look look, size_t runs)
{
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (stops[i] == runs)
            return true;
    return look != PERFDATA_DIFF_EARLY_LOOK;
}

/* How many times the growth that matters a cost may still have gained. Where the estimate has its
 * explanation or is open to layout, more runs would not change that, so only the error counts. */
static double doubt_of(const struct pd_comparison *comparison, const struct pd_test *test,
                       double alpha)
{
    const struct perfdata_diff_change *change = test->change;
    if (change->verdict != PERFDATA_DIFF_NONE || change->part_of || change->reason)
        return 0;
    double limit = fmax(comparison->min_change * change->base, comparison->least_gain);
    double high = pd_bounds(&comparison->model, test->series, alpha).high;
    double gain = change->base > 0 ? high * change->base : change->head;
    if (test->series->exposed > change->base / 2)
        gain -= fmax(change->head - change->base, 0);
    return gain > 0 ? gain / (limit * (test->function ? tolerance : 1)) : 0;
}

/* To miss a regression, its own test must err. So these need no correction for their number. The
 * inclusive costs are sums of the others. */
const struct perfdata_diff_change *pd_find_doubt(const struct pd_comparison *comparison,
                                                 const struct pd_tests *tests, double alpha)
{
    const struct perfdata_diff_change *found = NULL;
    double most = 1;
    if (doubt_of(comparison, &tests->total, alpha) > 1)
        return tests->total.change;
    VEC_FOREACH (test, &tests->list) {
        double doubt = test->measure == PD_SELF ? doubt_of(comparison, test, alpha) : 0;
        if (doubt > most) {
            most = doubt;
            found = test->change;
        }
    }
    return found;
}
