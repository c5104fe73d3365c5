/* The public face of a trend: its options, and which measures it follows on which runs. */
#include "base/locale.h"
#include "diff/stats.h"
#include "trend/changes.h"
#include "trend/history.h"
#include "trend/write.h"

typedef VEC(struct pd_trend_run) run_list;

/* A measure that is not asked for needs its runs to have it of their own accord. */
static perfdata_error *choose_runs(const perfdata_trend *first, enum perfdata_measure measure,
                                   bool is_asked, run_list *runs)
{
    VEC_FOREACH (run, &first->runs)
        if (pd_serves_for(&run->measures, measure) &&
            (run->measures.is_usual[measure] || (is_asked && run->measures.has_functions[measure])))
            TRY(VEC_PUSH(runs, *run));
    if (is_asked && !runs->count)
        TRY(VEC_APPEND(runs, first->runs.items,
                       first->runs.count)); /* so as to say what they lack */
    return NULL;
}

/* Sets the runs of each measure that is to be followed. */
static perfdata_error *choose_measures(const perfdata_trend *first,
                                       const struct perfdata_filter *filter,
                                       run_list runs[PERFDATA_MEASURES])
{
    uint64_t asked = filter->event ? BIT(pd_measure_of(filter->event)) : first->options.measures;
    if (first->options.measures >= BIT(PERFDATA_MEASURES) ||
        (first->options.measures && filter->event))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "give either --event or --measure, with elapsed, cpu or memory");
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++) {
        bool is_asked = asked ? asked & BIT(measure) : measure == PERFDATA_MEASURE_CPU;
        bool has_functions = true;
        if (is_asked || (!asked && !pd_filter_needs_sampled(filter)))
            TRY(choose_runs(first, measure, is_asked, &runs[measure]));
        VEC_FOREACH (run, &runs[measure])
            has_functions &= run->measures.has_functions[measure];
        if (!is_asked && (runs[measure].count < PD_FEWEST_RUNS ||
                          (!has_functions && pd_filter_with(filter, PD_CHANGES_COST))))
            runs[measure].count = 0;
    }
    return NULL;
}

static perfdata_error *follow(perfdata_trend *trend, perfdata_db *db,
                              const struct perfdata_filter *filter, const run_list *runs)
{
    trend->runs.count = 0;
    trend->has_keys = filter->by;
    TRY(VEC_APPEND(&trend->runs, runs->items, runs->count));
    TRY(pd_copy_text(&trend->arena, filter->weight, &trend->weight));
    TRY(pd_read_history(trend, db, filter));
    TRY(pd_find_changes(trend,
                        (struct pd_stop){.wanted = filter->stop, .context = filter->stop_context}));
    TRY(VEC_PUSH(&trend->notes, NULL));
    trend->result.changes = trend->shown.items;
    trend->result.notes = trend->notes.items;
    return NULL;
}

/* The measures share alpha equally. */
static perfdata_error *follow_measures(perfdata_trend *trend, perfdata_db *db,
                                       struct perfdata_filter filter,
                                       run_list runs[PERFDATA_MEASURES])
{
    const char *event = filter.event;
    size_t count = 0;
    TRY(choose_measures(trend, &filter, runs));
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++)
        count += runs[measure].count > 0;
    trend->options.alpha /= (double)count;
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++) {
        if (!runs[measure].count)
            continue;
        if (trend->result.changes) {
            TRY_ALLOC(trend->next = calloc(1, sizeof *trend));
            trend->next->options = trend->options;
            trend->result.next = &trend->next->result;
            trend = trend->next;
        }
        filter.event = event ?: pd_measures[measure].event;
        TRY(follow(trend, db, &filter, &runs[measure]));
    }
    return NULL;
}

static perfdata_error *find(perfdata_trend *trend, perfdata_db *db,
                            const struct perfdata_trend_options *given)
{
    struct perfdata_trend_options *options = &trend->options;
    struct perfdata_filter filter;
    run_list runs[PERFDATA_MEASURES] = {0};
    TRY(pd_copy_options(options, sizeof *options, given));
    TRY(pd_copy_options(&filter, sizeof filter, options->filter));
    filter.size = sizeof filter;
    TRY(pd_settle_thresholds(&options->min_change, &options->min_impact, &options->alpha));
    if (options->order_by)
        TRY_ALLOC(options->order_by =
                      pd_valid_text(&trend->arena, options->order_by, strlen(options->order_by)));
    TRY(pd_find_runs(trend, db, &filter));
    perfdata_error *error = follow_measures(trend, db, filter, runs);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        VEC_FREE(&runs[i]);
    return error;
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
    options.limit = options.limit ?: PD_TREND_LIMIT;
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
    perfdata_trend_free(trend->next);
    VEC_FREE(&trend->runs);
    VEC_FREE(&trend->series);
    VEC_FREE(&trend->changes);
    VEC_FREE(&trend->shown);
    VEC_FREE(&trend->notes);
    pd_arena_free(&trend->arena);
    free(trend);
}
