#include "diff/stats.h"

#include "base/vec.h"

/* A likelihood-ratio test of two negative binomial means. Unlike a test on logarithms it stays
 * sound with few samples or none, and with a different sampling rate on each side. */

enum {
    PRIOR_FREEDOM = 3, /* a prior weighs as much as this many runs beyond each side's first */
    STEADY_RUNS = 3,
    SPELL_FREEDOM = 5, /* of a machine's speed, whose slow spells are far from normal */
    HALVINGS = 48,
    FRACTION_TERMS = 500,
};

static const double least_dispersion = 1e-6;
static const double small_share = 0.05; /* of the total; there the trend is about 2 */
static const double widest_log_ratio = 30;
static const double power_quantile = 0.8416;    /* of the normal distribution, at 80% */
static const double doubt_quantile = 1.96;      /* likewise, at 97.5% */
static const double most_paired_counting = 0.1; /* a variance; it is that of ten samples a run */
static const double least_layout = 0.02 * 0.02; /* as a variance of the total */
static const double layout_outlier = 16;        /* times that */

/* A series with its noise settled. */
struct fit {
    double mean[PD_SIDES], sample_period[PD_SIDES], runs[PD_SIDES];
    double dispersion;
    double freedom; /* of the t distribution that its statistic follows */
    double layout;  /* the variance of its difference */
};

/* A dispersion as the runs of one series show it. It can be negative by chance. */
struct evidence {
    double dispersion, freedom;
    double counting; /* the rest of their relative variance */
};

/* The continued fraction of the incomplete beta function, evaluated from its far end. */
static double beta_fraction(double a, double b, double x, int terms)
{
    double tail = 1;
    for (int m = terms; m > 0; m--) {
        tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
        tail = 1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / tail;
    }
    return 1 / tail;
}

static double incomplete_beta(double a, double b, double x)
{
    int sign, terms = (int)fmin(FRACTION_TERMS, 24 + 2 * sqrt(a + b));
    double front = exp(lgamma_r(a + b, &sign) - lgamma_r(a, &sign) - lgamma_r(b, &sign) +
                       a * log(x) + b * log1p(-x));
    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(a, b, x, terms) / a;
    return 1 - front * beta_fraction(b, a, 1 - x, terms) / b;
}

double pd_student_tail(double t, double freedom)
{
    if (isinf(freedom))
        return erfc(t / M_SQRT2) / 2;
    double tail = incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t)) / 2;
    return t > 0 ? tail : 1 - tail;
}

double pd_critical_value(double alpha, double freedom)
{
    double low = 0, high = 100;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(pd_student_tail(middle, freedom) > alpha ? &low : &high) = middle;
    }
    return high;
}

void pd_series_add(struct pd_series *series, enum pd_side side, double cost, double sample_period)
{
    struct pd_moments *moments = &series->side[side];
    moments->sum += cost;
    moments->squares += cost * cost;
    moments->counting += cost * sample_period;
    moments->present += cost > 0;
    series->products += side == PD_HEAD ? series->last_base * cost : 0;
    series->last_base = side == PD_BASE ? cost : 0;
}

/* One long wait in every run is a measurement. One that comes and goes is a matter of counting. */
static bool is_steady(const struct pd_noise_model *model, const struct pd_series *series)
{
    for (int side = 0; side < PD_SIDES; side++) {
        size_t present = series->side[side].present;
        if (model->runs[side] < STEADY_RUNS || (present && present < model->runs[side]))
            return false;
    }
    return true;
}

static double grain_of(const struct pd_noise_model *model, const struct pd_series *series, int side)
{
    const struct pd_moments *moments = &series->side[side];
    double sample_period =
        moments->sum > 0 ? moments->counting / moments->sum : model->sample_period[side];
    if (!model->exhaustive || !(model->is_one_run || is_steady(model, series)))
        return sample_period;
    double larger = fmax(pd_mean(model, series, PD_BASE), pd_mean(model, series, PD_HEAD));
    return larger > 0 ? fmin(sample_period, fmax(larger / 1000, model->least_grain))
                      : sample_period;
}

/* The relative variance of a side's runs, of which it has two or more, and some cost. */
static double spread_of(const struct pd_noise_model *model, const struct pd_series *series,
                        int side)
{
    double mean = pd_mean(model, series, side), runs = (double)model->runs[side];
    return (series->side[side].squares / (mean * mean) - runs) / (runs - 1);
}

/* Noise that the two runs of a pair share does not reach their difference. */
static bool weigh_pairs(const struct pd_noise_model *model, const struct pd_series *series,
                        struct evidence *evidence)
{
    double base = pd_mean(model, series, PD_BASE), head = pd_mean(model, series, PD_HEAD);
    double pairs = (double)model->runs[PD_BASE];
    if (!model->paired || base <= 0 || head <= 0)
        return false;
    double counting =
        (grain_of(model, series, PD_BASE) / base + grain_of(model, series, PD_HEAD) / head) / 2;
    double spread = (spread_of(model, series, PD_BASE) + spread_of(model, series, PD_HEAD)) / 2 -
                    (series->products / (base * head) - pairs) / (pairs - 1);
    *evidence = (struct evidence){
        .dispersion = spread - counting, .freedom = pairs - 1, .counting = counting};
    return counting <= most_paired_counting;
}

/* A side with few samples says little about the machine's noise, so it gets little weight. */
static struct evidence weigh_evidence(const struct pd_noise_model *model,
                                      const struct pd_series *series)
{
    struct evidence sum;
    if (weigh_pairs(model, series, &sum))
        return sum;
    sum = (struct evidence){0};
    double weights = 0, squares = 0;
    for (int side = 0; side < PD_SIDES; side++) {
        double mean = pd_mean(model, series, side), runs = (double)model->runs[side];
        if (runs < 2 || mean <= 0)
            continue;
        double counting = grain_of(model, series, side) / mean;
        double weight = (runs - 1) / pow(counting + model->prior, 2);
        sum.dispersion += weight * (spread_of(model, series, side) - counting);
        sum.counting += weight * counting;
        weights += weight;
        squares += weight * weight / (runs - 1);
    }
    return weights > 0 ? (struct evidence){.dispersion = sum.dispersion / weights,
                                           .freedom = weights * weights / squares,
                                           .counting = sum.counting / weights}
                       : sum;
}

/* The largest dispersion that the runs leave plausible, by Wilson and Hilferty's approximation. */
static double most_dispersion(struct evidence own)
{
    double width = own.freedom > 0 ? 2 / (9 * own.freedom) : 1;
    double root = 1 - width - doubt_quantile * sqrt(width);
    return root > 0 ? (own.dispersion + own.counting) / pow(root, 3) - own.counting : INFINITY;
}

/* How much larger a cost's dispersion tends to be than the total's. One unlucky alignment can
 * multiply a small cost, while a large one averages over many such accidents. */
static double trend(const struct pd_noise_model *model, const struct pd_series *series)
{
    double size = pd_size(model, series);
    return 1 + (size > 0 ? small_share * fmax(model->whole / size - 1, 0) : 0);
}

struct vote {
    double dispersion, weight;
};

static int compare_votes(const void *a, const void *b)
{
    double x = ((const struct vote *)a)->dispersion, y = ((const struct vote *)b)->dispersion;
    return (x > y) - (x < y);
}

perfdata_error *pd_model_fit(struct pd_noise_model *model, const struct pd_series *const *series,
                             size_t count)
{
    AUTO_VEC VEC(struct vote) votes = {0};
    double half = 0;
    for (size_t i = 0; i < count; i++) {
        struct evidence own = weigh_evidence(model, series[i]);
        if (own.freedom <= 0)
            continue;
        /* Wilson and Hilferty's ratio of a variance estimate's median to its mean. */
        double bias = pow(1 - 2 / (9 * own.freedom), 3), size = pd_size(model, series[i]);
        TRY(VEC_PUSH(&votes, (struct vote){own.dispersion / bias / trend(model, series[i]), size}));
        half += size / 2;
    }
    model->typical = model->prior;
    if (votes.count)
        qsort(votes.items, votes.count, sizeof *votes.items, compare_votes);
    for (size_t i = 0; i < votes.count && half > 0; half -= votes.items[i++].weight)
        model->typical = fmax(votes.items[i].dispersion, 0);
    return NULL;
}

static double shrink(struct evidence evidence, double prior)
{
    return (PRIOR_FREEDOM * prior + evidence.freedom * evidence.dispersion) /
           (PRIOR_FREEDOM + evidence.freedom);
}

static void settle_noise(struct fit *fit, const struct pd_noise_model *model,
                         const struct pd_series *series, struct evidence own)
{
    /* A noisy machine moves all functions together, so however many there are, their typical
     * dispersion is no better known than the number of runs allows. */
    struct evidence typical = {.dispersion = model->typical,
                               .freedom = fit->runs[PD_BASE] - 1 +
                                          (model->paired ? 0 : fit->runs[PD_HEAD] - 1)};
    double expected = trend(model, series) * shrink(typical, model->prior);
    fit->dispersion = fmax(shrink(own, fmin(expected, most_dispersion(own))), least_dispersion);
    /* Satterthwaite's degrees of freedom, for a blend of an estimate and a constant. */
    if (typical.freedom > 0)
        fit->freedom = pow(PRIOR_FREEDOM + typical.freedom, 2) / typical.freedom;
    else
        fit->freedom =
            model->follows_speed && pd_is_nearly_all(model, series) ? SPELL_FREEDOM : INFINITY;
}

static struct fit fit_series(const struct pd_noise_model *model, const struct pd_series *series)
{
    struct fit fit = {0};
    for (int side = 0; side < PD_SIDES; side++) {
        fit.mean[side] = pd_mean(model, series, side);
        fit.sample_period[side] = grain_of(model, series, side);
        fit.runs[side] = (double)model->runs[side];
    }
    settle_noise(&fit, model, series, weigh_evidence(model, series));
    return fit;
}

/* In samples. It is arranged so that no two terms cancel, however many those are. */
static double deviance(const struct fit *fit, int side, double expected)
{
    double seen = fit->mean[side] / fit->sample_period[side], shape = 1 / fit->dispersion;
    expected /= fit->sample_period[side];
    double counted = seen > 0 ? seen * (log1p(shape / expected) - log1p(shape / seen)) : 0;
    double spread = seen > expected ? log1p((seen - expected) / (expected + shape))
                                    : -log1p((expected - seen) / (seen + shape));
    return 2 * fit->runs[side] * (counted - shape * spread);
}

/* How many standard errors the head lies above `ratio` times the base. */
static double statistic(const struct fit *fit, double ratio)
{
    const double *mean = fit->mean, *sample_period = fit->sample_period, *runs = fit->runs;
    if (mean[PD_BASE] <= 0 && mean[PD_HEAD] <= 0)
        return 0;
    /* The likeliest base under that ratio is the positive root of a x^2 - b x - c. */
    double a = fit->dispersion * ratio * (runs[PD_BASE] + runs[PD_HEAD]);
    double b = runs[PD_BASE] * (mean[PD_BASE] * fit->dispersion * ratio - sample_period[PD_HEAD]) +
               runs[PD_HEAD] * (mean[PD_HEAD] * fit->dispersion - ratio * sample_period[PD_BASE]);
    double c = runs[PD_BASE] * mean[PD_BASE] * sample_period[PD_HEAD] +
               runs[PD_HEAD] * mean[PD_HEAD] * sample_period[PD_BASE];
    double root = sqrt(b * b + 4 * a * c);
    double base = b < 0 ? 2 * c / (root - b) : (b + root) / (2 * a);
    double both = deviance(fit, PD_BASE, base) + deviance(fit, PD_HEAD, ratio * base);
    return copysign(sqrt(fmax(both, 0)), mean[PD_HEAD] - ratio * mean[PD_BASE]);
}

/* The statistic for equal means, with the variance of layout added to that of noise. */
static double statistic_of_equals(const struct fit *fit)
{
    double t = statistic(fit, 1), gain = fit->mean[PD_HEAD] - fit->mean[PD_BASE];
    return gain != 0 ? t / sqrt(1 + fit->layout * pow(t / gain, 2)) : t;
}

static double tail_towards(const struct fit *fit, enum pd_side to)
{
    double t = statistic_of_equals(fit);
    return pd_student_tail(to == PD_HEAD ? t : -t, fit->freedom);
}

/* Layout changes each stretch of code by itself, so its variance grows as a cost does. */
static double layout_scale(const struct pd_noise_model *model, const struct pd_series *series)
{
    return series->exposed * model->whole / 2;
}

/* Layout makes as much code faster as slower, and more work does not. So the functions that went
 * one way show how far it may have taken those that went the other. */
void pd_model_fit_layout(struct pd_noise_model *model, const struct pd_series *const *series,
                         size_t count)
{
    double excess[PD_SIDES] = {0}, scale = 0;
    for (size_t i = 0; i < count; i++) {
        struct fit fit = fit_series(model, series[i]);
        double gain = fit.mean[PD_HEAD] - fit.mean[PD_BASE], t = statistic(&fit, 1);
        double own = layout_scale(model, series[i]);
        scale += own;
        if (own > 0 && t != 0)
            excess[gain < 0 ? PD_HEAD : PD_BASE] +=
                fmin(gain * gain * (1 - 1 / (t * t)), layout_outlier * least_layout * own);
    }
    for (int side = 0; side < PD_SIDES; side++)
        model->layout[side] = fmax(least_layout, scale > 0 ? 2 * excess[side] / scale : 0);
}

double pd_p_value(const struct pd_noise_model *model, const struct pd_series *series,
                  enum pd_side to)
{
    struct fit fit = fit_series(model, series);
    return tail_towards(&fit, to);
}

double pd_p_value_beyond(const struct pd_noise_model *model, const struct pd_series *series,
                         double ratio)
{
    struct fit fit = fit_series(model, series);
    return pd_student_tail(statistic(&fit, ratio), fit.freedom);
}

double pd_p_value_with_layout(const struct pd_noise_model *model, const struct pd_series *series,
                              enum pd_side to)
{
    struct fit fit = fit_series(model, series);
    fit.layout = model->layout[to] * layout_scale(model, series);
    return tail_towards(&fit, to);
}

/* Finds the change at which `falling`, a function of the ratio, comes down to `target`. */
static double solve(double (*falling)(const struct fit *, double), const struct fit *fit,
                    double target)
{
    double low = -widest_log_ratio, high = widest_log_ratio;
    if (falling(fit, exp(high)) > target)
        return INFINITY;
    if (falling(fit, exp(low)) <= target)
        return -1;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(falling(fit, exp(middle)) > target ? &low : &high) = middle;
    }
    return expm1(high);
}

struct pd_bounds pd_bounds(const struct pd_noise_model *model, const struct pd_series *series,
                           double alpha)
{
    struct fit fit = fit_series(model, series);
    double critical = pd_critical_value(alpha, fit.freedom);
    return (struct pd_bounds){solve(statistic, &fit, critical), solve(statistic, &fit, -critical)};
}

static double negated_statistic_if_grown(const struct fit *fit, double ratio)
{
    struct fit grown = *fit;
    grown.mean[PD_HEAD] = ratio * fit->mean[PD_BASE];
    return -statistic_of_equals(&grown);
}

double pd_detectable(const struct pd_noise_model *model, const struct pd_series *series,
                     double alpha, size_t runs)
{
    struct fit fit = fit_series(model, series);
    fit.layout = model->layout[PD_HEAD] * layout_scale(model, series);
    if (runs) {
        struct evidence own = weigh_evidence(model, series);
        fit.runs[PD_BASE] = fit.runs[PD_HEAD] = (double)runs;
        own.dispersion = own.freedom > 0 ? own.dispersion : trend(model, series) * model->typical;
        own.freedom = (model->paired ? 1 : 2) * ((double)runs - 1);
        settle_noise(&fit, model, series, own);
    }
    return solve(negated_statistic_if_grown, &fit,
                 -(pd_critical_value(alpha, fit.freedom) + power_quantile));
}
