#include "trend/changes.h"

#include "diff/stats.h"
#include "trend/speed.h"

#include <math.h>

enum { NEARBY = 2, AROUND = 8 }; /* runs */

static const double total_alpha = 0.3, inclusive_alpha = 0.1;
static const double least_memory = 512 << 10; /* bytes, as in a diff */
static const double least_dispersion = 1e-4;
static const double general_ratio = 1.5; /* of a function's relative change to the total's */

struct finder {
    perfdata_trend *trend;
    bool *may_begin;
    double *values;
    struct pd_speeds speeds;
    double knee; /* the cost at which counting adds as much noise as the machine does */
};

static void free_finder(struct finder *finder)
{
    free(finder->may_begin);
    free(finder->values);
    pd_speeds_free(&finder->speeds);
}

/* Like a root below the knee and like a logarithm above it, which makes the noise the same at any
 * level, even where a function comes or goes. */
static double steadied(const struct finder *finder, double cost)
{
    return asinh(sqrt(cost / finder->knee));
}

static double cost_of(const struct finder *finder, double value)
{
    return finder->knee * pow(sinh(fmax(value, 0)), 2);
}

/* Counting alone gives a series this much noise. */
static struct pd_sequence steady_series(const struct finder *finder,
                                        const struct pd_trend_series *series)
{
    const double *costs = series->adjusted;
    double sample_period =
        series->function || !finder->trend->has_exact_total ? finder->trend->sample_period : 1;
    size_t count = finder->trend->runs.count, present = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        finder->values[i] = steadied(finder, costs[i]);
        sum += costs[i];
        present += costs[i] > 0;
    }
    double typical = sum / (double)MAX(present, 1);
    return (struct pd_sequence){.values = finder->values,
                                .may_begin = finder->may_begin,
                                .count = count,
                                .is_uniform = series->function && present == count,
                                .least_variance = sample_period / (4 * (finder->knee + typical))};
}

static bool is_large(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    double before = change->shown.before, after = change->shown.after;
    bool is_memory = !strcmp(trend->result.unit, "bytes") && trend->options.min_impact > 0;
    return before != after && fabs(after - before) >= trend->options.min_change * before &&
           (!is_memory || fabs(after - before) >= least_memory) &&
           fabs(after - before) >=
               trend->options.min_impact * trend->series.items->fitted[change->earliest];
}

static double direction(const struct pd_trend_change *change)
{
    return change->shown.after - change->shown.before;
}

static perfdata_error *end_creep(perfdata_trend *trend, struct pd_trend_change *creep)
{
    struct pd_trend_change ended = *creep;
    *creep = (struct pd_trend_change){0};
    ended.shown.creep = true;
    return ended.series && is_large(trend, &ended) ? VEC_PUSH(&trend->changes, ended) : NULL;
}

/* Slopes and steps that are each too small add up, for as long as their sum keeps its direction. */
static perfdata_error *add_to_creep(perfdata_trend *trend, struct pd_trend_change *creep,
                                    struct pd_trend_change move)
{
    bool turns = direction(&move) * direction(creep) < 0;
    if (direction(&move) == 0)
        return NULL;
    if (turns && (is_large(trend, creep) || fabs(direction(&move)) >= fabs(direction(creep))))
        TRY(end_creep(trend, creep));
    if (!creep->series) {
        *creep = move;
        creep->earliest = move.first;
    }
    creep->shown.after = move.shown.after;
    creep->latest = move.latest;
    return NULL;
}

static perfdata_error *list_changes(perfdata_trend *trend, const struct pd_trend_series *series,
                                    const pd_segment_fits *fits)
{
    struct pd_trend_change creep = {0};
    VEC_FOREACH (fit, fits) {
        const double *fitted = series->fitted;
        struct pd_trend_change step = {.series = series,
                                       .first = fit->first,
                                       .earliest = fit->earliest,
                                       .latest = fit->latest};
        struct pd_trend_change slope = {
            .series = series, .first = fit->first, .earliest = fit->first, .latest = fit->end - 1};
        step.shown.before = fitted[fit->first - !!fit->first];
        step.shown.after = slope.shown.before = fitted[fit->first];
        slope.shown.after = fitted[fit->end - 1];
        if (fit->jumps && is_large(trend, &step)) {
            TRY(end_creep(trend, &creep));
            TRY(VEC_PUSH(&trend->changes, step));
        } else {
            TRY(add_to_creep(trend, &creep, step));
        }
        TRY(add_to_creep(trend, &creep, slope));
    }
    return end_creep(trend, &creep);
}

static perfdata_error *examine(const struct finder *finder, const struct pd_trend_series *series,
                               double alpha)
{
    AUTO_VEC pd_segment_fits fits = {0};
    struct pd_sequence sequence = steady_series(finder, series);
    TRY(pd_fit_segments(&sequence, alpha, &fits));
    VEC_FOREACH (fit, &fits) {
        double slope = (fit->finish - fit->start) / (double)(fit->end - fit->first - 1);
        for (size_t i = fit->first; i < fit->end; i++)
            series->fitted[i] = cost_of(finder, fit->start + slope * (double)(i - fit->first));
    }
    return list_changes(finder->trend, series, &fits);
}

/* The total shows how noisy the machine is. Far above the knee, its variance is a quarter of that.
 */
static perfdata_error *find_knee(struct finder *finder)
{
    double variance;
    finder->knee = finder->trend->sample_period;
    struct pd_sequence total = steady_series(finder, finder->trend->series.items);
    TRY(pd_sequence_variance(&total, &variance));
    finder->knee /= fmax(4 * variance, least_dispersion);
    return NULL;
}

static int in_order(const void *first, const void *second)
{
    const struct pd_trend_change *a = first, *b = second;
    double larger = fabs(direction(b)) - fabs(direction(a));
    return (a->first > b->first) - (a->first < b->first)
               ?: (!b->series->function) - (!a->series->function)
                      ?: (larger > 0) - (larger < 0) ?: (a->series > b->series) - (a->series < b->series);
}

static bool is_near(const struct pd_trend_change *a, const struct pd_trend_change *b)
{
    return a->earliest <= b->latest + NEARBY && b->earliest <= a->latest + NEARBY;
}

static bool goes_with(const struct pd_trend_change *change, const struct pd_trend_change *total)
{
    return change->series->function && direction(change) * direction(total) > 0 &&
           is_near(change, total);
}

/* Costs as they were measured, summed over some runs at each end of a change. */
struct ends {
    double before, after;
};

static struct ends sum_ends(const perfdata_trend *trend, const struct pd_trend_change *change,
                            const double *costs)
{
    size_t count = trend->runs.count;
    size_t start = change->shown.creep ? MAX(change->earliest, PD_SHORTEST_SEGMENT) : change->first;
    size_t end =
        change->shown.creep ? MIN(change->latest, count - PD_SHORTEST_SEGMENT) : change->first;
    size_t reach = MIN(AROUND, MIN(start, count - end));
    struct ends ends = {0};
    for (size_t i = 0; i < reach; i++) {
        ends.before += costs[start - 1 - i];
        ends.after += costs[end + i];
    }
    return ends;
}

/* Whether nearly all other functions changed by half as much as one did, or more. */
static bool have_all_changed(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    double half = log(change->shown.after / change->shown.before) / 2, all = 0, changed = 0;
    VEC_FOREACH (series, &trend->series) {
        struct ends other = sum_ends(trend, change, series->costs);
        if (!series->function || series->inclusive || series == change->series || other.before <= 0)
            continue;
        all += other.before;
        changed += log(other.after / other.before) / half >= 1 ? other.before : 0;
    }
    return all > 0.05 * sum_ends(trend, change, trend->series.items->costs).before &&
           changed >= 0.8 * all;
}

/* A slower machine moves the total and all functions, and none of those is the cause. */
static void find_cause(perfdata_trend *trend, struct pd_trend_change *total)
{
    double most = 0, ratio = fabs(log(total->shown.after / total->shown.before));
    VEC_FOREACH (change, &trend->changes) {
        double share = direction(change) / direction(total);
        if (!goes_with(change, total))
            continue;
        change->shown.general =
            fabs(log(change->shown.after / change->shown.before)) < general_ratio * ratio &&
            have_all_changed(trend, change);
        if (!change->shown.general && share > fmax(most, 0.25)) {
            most = share;
            total->shown.cause = &change->shown;
        }
    }
}

/* When most functions slow down at once, the others seem to speed up on a slower machine. */
static bool is_only_relative(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    struct ends own = sum_ends(trend, change, change->series->costs);
    double moved = (own.after - own.before) * copysign(1, direction(change));
    VEC_FOREACH (total, &trend->changes)
        if (!total->series->function && direction(total) * direction(change) < 0 &&
            is_near(total, change) && !total->shown.creep == !change->shown.creep &&
            moved < trend->options.min_change * own.before)
            return true;
    return false;
}

/* A slow spell is harder on some functions than their noise lets one expect. So a level of a few
 * runs at either end of the history does not count while the machine went the same way. */
static bool is_in_spell(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    struct ends own = sum_ends(trend, change, change->series->costs);
    struct ends all = sum_ends(trend, change, trend->series.items->costs);
    double machine = log((all.after - own.after) / (all.before - own.before));
    return !change->shown.creep &&
           MIN(change->first, trend->runs.count - change->first) < PD_FEWEST_RUNS - 1 &&
           machine / log(change->shown.after / change->shown.before) > 0.125;
}

/* Of two callers with one cost, the inner has some of it itself. */
static bool is_smaller(const struct pd_trend_change *a, const struct pd_trend_change *b)
{
    double x = a->shown.before + a->shown.after, y = b->shown.before + b->shown.after;
    if (fabs(x - y) > 1e-9 * y)
        return x < y;
    bool a_has_self = a->series[-1].function == a->series->function;
    return a_has_self != (b->series[-1].function == b->series->function) ? a_has_self : a < b;
}

/* A cost with callees is named only for a change that is spread too thinly to name a callee. */
static bool is_explained(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    double explained = 0;
    VEC_FOREACH (other, &trend->changes) {
        if (other == change || !goes_with(other, change))
            continue;
        if (other->series->inclusive && is_smaller(other, change) &&
            direction(other) / direction(change) > 0.5)
            return true;
        explained += other->series->inclusive ? 0 : direction(other) / direction(change);
    }
    return explained > 0.5;
}

static perfdata_error *drop_echoes(perfdata_trend *trend)
{
    AUTO_FREE bool *is_dropped = calloc(trend->changes.count + 1, sizeof *is_dropped);
    size_t kept = 0;
    TRY_ALLOC(is_dropped);
    VEC_FOREACH (change, &trend->changes)
        is_dropped[change - trend->changes.items] =
            change->series->function &&
            (is_only_relative(trend, change) || is_in_spell(trend, change) ||
             (change->series->inclusive && is_explained(trend, change)));
    for (size_t i = 0; i < trend->changes.count; i++)
        if (!is_dropped[i])
            trend->changes.items[kept++] = trend->changes.items[i];
    trend->changes.count = kept;
    return NULL;
}

static perfdata_error *publish(perfdata_trend *trend)
{
    TRY(drop_echoes(trend));
    if (trend->changes.count)
        qsort(trend->changes.items, trend->changes.count, sizeof *trend->changes.items, in_order);
    VEC_FOREACH (change, &trend->changes) {
        change->shown.function = change->series->function;
        change->shown.short_function = change->series->short_function;
        change->shown.inclusive = change->series->inclusive;
        change->shown.object = change->series->object;
        change->shown.run = trend->runs.items[change->first].id;
        change->shown.earliest_run = trend->runs.items[change->earliest].id;
        change->shown.latest_run = trend->runs.items[change->latest].id;
        if (!change->series->function)
            find_cause(trend, change);
        TRY(VEC_PUSH(&trend->shown, &change->shown));
    }
    return VEC_PUSH(&trend->shown, NULL);
}

static double sum_of(const perfdata_trend *trend, const double *costs)
{
    double sum = 0;
    for (size_t i = 0; i < trend->runs.count; i++)
        sum += costs[i];
    return sum;
}

/* They share alpha by their costs. A caller of nearly everything says no more than the total. */
static perfdata_error *examine_functions(struct finder *finder, bool inclusive, double alpha,
                                         struct pd_stop stop)
{
    perfdata_trend *trend = finder->trend;
    double all = 0, whole = sum_of(trend, trend->series.items->costs);
    VEC_FOREACH (series, &trend->series)
        all +=
            series->function && series->inclusive == inclusive ? sum_of(trend, series->costs) : 0;
    VEC_FOREACH (series, &trend->series) {
        if (!series->function || series->inclusive != inclusive ||
            (inclusive && sum_of(trend, series->costs) >= 0.95 * whole))
            continue;
        TRY(pd_stop_check(stop));
        pd_speeds_adjust(&finder->speeds, series);
        TRY(examine(finder, series, alpha * sum_of(trend, series->costs) / all));
    }
    return NULL;
}

/* The changes that the first round finds no longer pass for the machine's in the second. */
perfdata_error *pd_find_changes(perfdata_trend *trend, struct pd_stop stop)
{
    AUTO(free_finder) struct finder finder = {.trend = trend, .speeds.trend = trend};
    const struct pd_trend_run *runs = trend->runs.items;
    struct pd_trend_series *total = trend->series.items;
    double alpha = trend->options.alpha, self_alpha = alpha * (1 - total_alpha - inclusive_alpha);
    TRY_ALLOC(finder.may_begin = calloc(trend->runs.count, sizeof *finder.may_begin));
    TRY_ALLOC(finder.values = calloc(trend->runs.count, sizeof *finder.values));
    for (size_t i = 1; i < trend->runs.count; i++)
        finder.may_begin[i] = !runs[i].rank || runs[i].key != runs[i - 1].key;
    total->adjusted = total->costs;
    TRY(find_knee(&finder));
    TRY(examine(&finder, total, alpha * total_alpha));
    size_t of_total = trend->changes.count;
    for (int round = 0; round < 2 && (!round || trend->changes.count > of_total); round++) {
        trend->changes.count = of_total;
        TRY(pd_speeds_fit(&finder.speeds));
        TRY(examine_functions(&finder, false, self_alpha, stop));
    }
    TRY(examine_functions(&finder, true, alpha * inclusive_alpha, stop));
    return publish(trend);
}
