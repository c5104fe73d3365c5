/* Whether a cost differs between two sets of runs. doc/diff-method.md explains the model.
 *
 * A run's cost has the variance sample_period * mean + dispersion * mean^2. The first term is the
 * noise of counting samples, each worth `sample_period`; the second is the machine's. Between
 * two builds it also has the variance of layout, which more runs do not lower.
 *
 * A few runs estimate the dispersion poorly, so it is a blend. With d runs on both sides less
 * two, or d pairs less one:
 *
 *     trend      = 1 + 0.05 * (total / mean - 1)
 *     typical    = (3 * noise^2 + d * median of estimate / trend, by cost) / (3 + d)
 *     guess      = the lesser of trend * typical and the estimate's upper 97.5% limit
 *     dispersion = (3 * guess + d * the cost's own estimate) / (3 + d)
 *
 * The statistic is the signed root of the likelihood ratio, referred to Student's t with (3 +
 * d)^2 / d degrees of freedom. With one run a side a total of time has 5, and must nearly
 * double. An exposed cost c in a total T has the further variance sigma^2 * c * T, where sigma
 * is the relative deviation that layout gives the total. */
#pragma once

#include "base/base.h"

#include <math.h>

enum pd_side { PD_BASE, PD_HEAD, PD_SIDES };

/* One cost over the runs of both sides. A run that is never added counts as 0. Pairs
 * are added one after another, each with both its runs and the base first. */
struct pd_series {
    struct pd_moments {
        double sum, squares;
        double counting; /* the variance of `sum` that counting causes */
        size_t present;  /* runs with any cost */
    } side[PD_SIDES];
    double last_base, products; /* of the two runs of each pair */
    double exposed;             /* the part of a run's cost that is open to layout */
};

/* What the series of one comparison share. */
struct pd_noise_model {
    size_t runs[PD_SIDES];          /* at least 1 */
    double sample_period[PD_SIDES]; /* for a series with no samples on that side; above 0 */
    double prior;                   /* the total's dispersion, as assumed before seeing any run */
    double typical;                 /* the dispersion that these runs show */
    double whole;                   /* pd_size() of the total */
    bool exhaustive;                /* costs were measured in full, not sampled */
    double least_grain;             /* but some were, with this period */
    bool is_one_run; /* the sides are parts of the same runs, so nothing else could have been */
    bool paired;
    bool follows_speed; /* costs are times or cycles, and so grow on a slow machine */
    /* The variance of layout, over the total and the exposed cost; by the side that costs more. */
    double layout[PD_SIDES];
};

/* Changes are fractions of the base: 0.1 is 10% more. They can be infinite. */
struct pd_bounds {
    double low, high;
};

void pd_series_add(struct pd_series *series, enum pd_side side, double cost, double sample_period);

static inline double pd_mean(const struct pd_noise_model *model, const struct pd_series *series,
                             enum pd_side side)
{
    return series->side[side].sum / (double)model->runs[side];
}

/* The sum of both sides' means. It says nothing of their difference, so it can choose and weigh
 * tests without biasing them. */
static inline double pd_size(const struct pd_noise_model *model, const struct pd_series *series)
{
    return pd_mean(model, series, PD_BASE) + pd_mean(model, series, PD_HEAD);
}

/* Then the rest is too little to show how fast the machine was. */
static inline bool pd_is_nearly_all(const struct pd_noise_model *model,
                                    const struct pd_series *series)
{
    return pd_size(model, series) >= 0.95 * model->whole;
}

/* Sets `typical` from the series that will be tested. */
perfdata_error *pd_model_fit(struct pd_noise_model *model, const struct pd_series *const *series,
                             size_t count);

/* Then sets `layout` from the self costs among them. */
void pd_model_fit_layout(struct pd_noise_model *model, const struct pd_series *const *series,
                         size_t count);

/* The chance that noise alone makes the side `to` look at least this much costlier. */
double pd_p_value(const struct pd_noise_model *model, const struct pd_series *series,
                  enum pd_side to);

/* The same for the head, if it truly costs `ratio` times the base. */
double pd_p_value_beyond(const struct pd_noise_model *model, const struct pd_series *series,
                         double ratio);

/* The same for noise and layout together. */
double pd_p_value_with_layout(const struct pd_noise_model *model, const struct pd_series *series,
                              enum pd_side to);

/* The changes that a one-sided test at level `alpha` rejects in neither direction. */
struct pd_bounds pd_bounds(const struct pd_noise_model *model, const struct pd_series *series,
                           double alpha);

/* The least growth that a test at level `alpha` finds four times in five, despite layout. With
 * `runs` not 0, the forecast for that many runs a side of the same noise. */
double pd_detectable(const struct pd_noise_model *model, const struct pd_series *series,
                     double alpha, size_t runs);

/* The upper tail of Student's t, which is the normal distribution's for infinite `freedom`. */
double pd_student_tail(double t, double freedom);

/* The `t` whose tail is `alpha`. */
double pd_critical_value(double alpha, double freedom);

/* Checks them, and makes 0 the default and a negative threshold 0. */
static inline perfdata_error *pd_settle_thresholds(double *min_change, double *min_impact,
                                                   double *alpha)
{
    if (!(*alpha >= 0 && *alpha < 0.5))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "alpha must lie between 0 and 0.5, as 0.01 does");
    if (!isfinite(*min_change + *min_impact))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the thresholds must be finite");
    *min_change = *min_change == 0 ? 0.05 : fmax(*min_change, 0);
    *min_impact = *min_impact == 0 ? 0.005 : fmax(*min_impact, 0);
    *alpha = *alpha == 0 ? 0.01 : *alpha;
    return NULL;
}
