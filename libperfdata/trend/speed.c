#include "trend/speed.h"

#include <math.h>

enum { ROUNDS = 8, NEIGHBOURS = 3 };

static const double least_variance = 1e-8;

static size_t runs_of(const struct pd_speeds *speeds)
{
    return speeds->trend->runs.count;
}

static const double *residuals_of(const struct pd_speeds *speeds, size_t series)
{
    return &speeds->residuals[series * runs_of(speeds)];
}

/* A cost with callees is made of self costs, which have had their say. */
static bool has_say(const struct pd_speeds *speeds, size_t series)
{
    return !speeds->trend->series.items[series].inclusive;
}

/* What all other series say of a run. */
static double slowness(const struct pd_speeds *speeds, size_t series, size_t run)
{
    double own = speeds->weights[series], others = speeds->weight - own;
    return others > speeds->weight * 1e-12
               ? (speeds->sums[run] - own * residuals_of(speeds, series)[run]) / others
               : 0;
}

static void find_residuals(struct pd_speeds *speeds, size_t place)
{
    const struct pd_trend_series *series = &speeds->trend->series.items[place];
    double *residuals = &speeds->residuals[place * runs_of(speeds)], mean = 0;
    double sample = speeds->trend->sample_period;
    for (size_t run = 0; run < runs_of(speeds); run++) {
        residuals[run] = log((series->costs[run] + sample) / (series->fitted[run] + sample));
        mean += residuals[run] / (double)runs_of(speeds);
    }
    for (size_t run = 0; run < runs_of(speeds); run++)
        residuals[run] -= mean;
}

/* It is no steadier than the number of its samples allows. */
static double weigh(const struct pd_speeds *speeds, size_t place)
{
    const struct pd_trend_series *series = &speeds->trend->series.items[place];
    double variance = 0, mean = 0, runs = (double)runs_of(speeds);
    for (size_t run = 0; run < runs_of(speeds); run++) {
        variance += pow(residuals_of(speeds, place)[run] - slowness(speeds, place, run), 2) / runs;
        mean += series->costs[run] / runs;
    }
    double counting = speeds->trend->sample_period / (mean + speeds->trend->sample_period);
    return 1 / fmax(fmax(variance, counting), least_variance);
}

/* The first round takes the machine for steady, so where it is, the functions that stayed as they
 * were outvote any number that changed together. */
perfdata_error *pd_speeds_fit(struct pd_speeds *speeds)
{
    size_t count = speeds->trend->series.count;
    AUTO_FREE double *next = calloc(count, sizeof *next);
    pd_speeds_free(speeds);
    TRY_ALLOC(speeds->residuals = calloc(count, runs_of(speeds) * sizeof(double)));
    TRY_ALLOC(speeds->weights = calloc(count, sizeof(double)));
    TRY_ALLOC(next && (speeds->sums = calloc(runs_of(speeds), sizeof(double))));
    for (size_t i = 1; i < count; i++)
        find_residuals(speeds, i);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = !round; i < count; i++)
            next[i] = has_say(speeds, i) ? weigh(speeds, i) : 0;
        memcpy(speeds->weights, next, count * sizeof *next);
        memset(speeds->sums, 0, runs_of(speeds) * sizeof *speeds->sums);
        speeds->weight = 0;
        for (size_t i = 0; i < count; i++) {
            speeds->weight += next[i];
            for (size_t run = 0; next[i] > 0 && run < runs_of(speeds); run++)
                speeds->sums[run] += next[i] * residuals_of(speeds, i)[run];
        }
    }
    return NULL;
}

/* How much a series follows the machine: 1 if it is as the others are, and 0 for a sleep. It is
 * taken from neighbouring runs, between which its own changes are rare. */
static double response(const struct pd_speeds *speeds, size_t place)
{
    const double most = 4, doubt = 1; /* of its being 1, as a standard deviation */
    const double *own = residuals_of(speeds, place);
    double products = 0, squares = 0, own_squares = 0;
    for (size_t lag = 1; lag <= NEIGHBOURS; lag++) {
        for (size_t run = lag; run < runs_of(speeds); run++) {
            double step = slowness(speeds, place, run) - slowness(speeds, place, run - lag);
            products += step * (own[run] - own[run - lag]);
            squares += step * step;
            own_squares += pow(own[run] - own[run - lag], 2);
        }
    }
    if (squares <= 0)
        return 0;
    double noise = (own_squares - products * products / squares) / (double)runs_of(speeds);
    double prior = fmax(noise, 0) / (doubt * doubt);
    return fmin(fmax((products + prior) / (squares + prior), 0), most);
}

void pd_speeds_adjust(const struct pd_speeds *speeds, struct pd_trend_series *series)
{
    size_t place = series - speeds->trend->series.items;
    double factor = response(speeds, place);
    for (size_t run = 0; run < runs_of(speeds); run++)
        series->adjusted[run] = series->costs[run] * exp(-factor * slowness(speeds, place, run));
}

void pd_speeds_free(struct pd_speeds *speeds)
{
    free(TAKE(speeds->residuals));
    free(TAKE(speeds->weights));
    free(TAKE(speeds->sums));
    speeds->weight = 0;
}
