/* The public face of a trend: its options, the order of its steps, and its result. */
#include "base/locale.h"
#include "diff/thresholds.h"
#include "trend/changes.h"
#include "trend/history.h"
#include "trend/write.h"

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
    TRY(pd_find_changes(trend, filter.stop, filter.stop_context));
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
