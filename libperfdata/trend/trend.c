/* The public face of a trend. It reads the history, finds the steps and the creep of every series,
 * and relates those of the functions to those of the total. */
#include "base/locale.h"
#include "base/stop.h"
#include "diff/stats.h"
#include "trend/history.h"
#include "trend/state.h"
#include "trend/write.h"

#include <math.h>

enum { NEARBY = 2 }; /* runs */

static const double total_alpha = 0.5;
static const double least_dispersion = 1e-4;
static const double general_ratio = 1.5; /* of a function's relative change to the total's */

struct finder {
    perfdata_trend *trend;
    bool *may_begin;
    double *values;
    double knee; /* the cost at which counting adds as much noise as the machine does */
};

static void free_finder(struct finder *finder)
{
    free(finder->may_begin);
    free(finder->values);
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
static struct pd_sequence steady_series(const struct finder *finder, const double *costs)
{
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
                                .least_variance =
                                    finder->trend->sample_period / (4 * (finder->knee + typical))};
}

static bool is_large(const perfdata_trend *trend, const struct pd_trend_change *change)
{
    double before = change->shown.before, after = change->shown.after;
    return before != after && fabs(after - before) >= trend->options.min_change * before &&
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
    struct pd_sequence sequence = steady_series(finder, series->costs);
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
    struct pd_sequence total = steady_series(finder, finder->trend->series.items->costs);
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

static bool goes_with(const struct pd_trend_change *change, const struct pd_trend_change *total)
{
    return change->series->function && direction(change) * direction(total) > 0 &&
           change->earliest <= total->latest + NEARBY && total->earliest <= change->latest + NEARBY;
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
            share < 0.5 &&
            fabs(log(change->shown.after / change->shown.before)) < general_ratio * ratio;
        if (!change->shown.general && share > fmax(most, 0.25)) {
            most = share;
            total->shown.cause = &change->shown;
        }
    }
}

static perfdata_error *publish(perfdata_trend *trend)
{
    if (trend->changes.count)
        qsort(trend->changes.items, trend->changes.count, sizeof *trend->changes.items, in_order);
    VEC_FOREACH (change, &trend->changes) {
        change->shown.function = change->series->function;
        change->shown.short_function = change->series->short_function;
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

/* Fills in the series' fits, and the changes in the order in which they began. */
static perfdata_error *find_changes(perfdata_trend *trend, perfdata_stop_fn *stop, void *context)
{
    AUTO(free_finder) struct finder finder = {.trend = trend};
    const struct pd_trend_run *runs = trend->runs.items;
    TRY_ALLOC(finder.may_begin = calloc(trend->runs.count, sizeof *finder.may_begin));
    TRY_ALLOC(finder.values = calloc(trend->runs.count, sizeof *finder.values));
    for (size_t i = 1; i < trend->runs.count; i++)
        finder.may_begin[i] = !runs[i].rank || !pd_same_text(runs[i].rank, runs[i - 1].rank);
    TRY(find_knee(&finder));
    VEC_FOREACH (series, &trend->series) {
        double share =
            series->function ? (1 - total_alpha) / (double)(trend->series.count - 1) : total_alpha;
        TRY(pd_stop_check((struct pd_stop){.wanted = stop, .context = context}));
        TRY(examine(&finder, series, trend->options.alpha * share));
    }
    return publish(trend);
}

enum { DEFAULT_LIMIT = 40 };

static perfdata_error *find(perfdata_trend *trend, perfdata_db *db,
                            const struct perfdata_trend_options *given)
{
    struct perfdata_trend_options *options = &trend->options;
    struct perfdata_filter filter;
    TRY(pd_copy_options(options, sizeof *options, given));
    TRY(pd_copy_options(&filter, sizeof filter, options->filter));
    filter.size = sizeof filter;
    TRY(pd_settle_thresholds(&options->min_change, &options->min_impact, &options->alpha));
    if (options->order_by)
        TRY_ALLOC(options->order_by =
                      pd_valid_text(&trend->arena, options->order_by, strlen(options->order_by)));
    trend->has_keys = filter.by;
    TRY(pd_copy_text(&trend->arena, filter.weight, &trend->weight));
    TRY(pd_read_history(trend, db, &filter));
    TRY(find_changes(trend, filter.stop, filter.stop_context));
    TRY(VEC_PUSH(&trend->notes, NULL));
    trend->result.changes = trend->shown.items;
    trend->result.notes = trend->notes.items;
    return NULL;
}

perfdata_error *perfdata_trend_run(perfdata_db *db, const struct perfdata_trend_options *options,
                                   perfdata_trend **result)
{
    perfdata_trend *trend = calloc(1, sizeof *trend);
    TRY_ALLOC(trend);
    perfdata_error *error = find(trend, db, options);
    if (error)
        perfdata_trend_free(trend);
    else
        *result = trend;
    return error;
}

const struct perfdata_trend_result *perfdata_trend_result(const perfdata_trend *trend)
{
    return &trend->result;
}

perfdata_error *perfdata_trend_write(const perfdata_trend *trend,
                                     const struct perfdata_diff_write_options *given, FILE *out)
{
    struct perfdata_diff_write_options options;
    TRY(pd_copy_options(&options, sizeof options, given));
    if ((unsigned)options.format > PERFDATA_DIFF_HTML)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%d is not a format of a trend", options.format);
    options.limit = options.limit ?: DEFAULT_LIMIT;
    AUTO(pd_strings_free) struct pd_strings texts = {0};
    TRY(pd_strings_intern_valid(&texts, &options.title));
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    return options.format == PERFDATA_DIFF_JSON ? pd_write_trend_json(trend, out)
                                                : pd_write_trend(trend, &options, out);
}

void perfdata_trend_free(perfdata_trend *trend)
{
    if (!trend)
        return;
    VEC_FREE(&trend->runs);
    VEC_FREE(&trend->series);
    VEC_FREE(&trend->changes);
    VEC_FREE(&trend->shown);
    VEC_FREE(&trend->notes);
    pd_arena_free(&trend->arena);
    free(trend);
}
