/* The public face of a diff: its options, the order of its steps, and its result. */
#include "base/locale.h"
#include "diff/assertions.h"
#include "diff/causes.h"
#include "diff/collect.h"
#include "diff/elapsed.h"
#include "diff/json.h"
#include "diff/judge.h"
#include "diff/page.h"
#include "diff/runs.h"
#include "diff/state.h"
#include "diff/stats.h"
#include "diff/summary.h"
#include "diff/survey.h"
#include "diff/tests.h"
#include "export/output.h"

#include <math.h>

enum { DEFAULT_LIMIT = 15 };

static perfdata_error *take_options(perfdata_diff *diff, const struct perfdata_diff_options *theirs)
{
    struct perfdata_diff_options *options = &diff->options;
    TRY(pd_copy_options(options, sizeof *options, theirs));
    TRY(pd_copy_options(&diff->filter, sizeof diff->filter, options->filter));
    diff->filter.size = sizeof diff->filter;
    TRY(pd_copy_text(&diff->arena, diff->filter.weight, &diff->filter.weight));
    TRY(pd_settle_thresholds(&options->min_change, &options->min_impact, &options->alpha));
    if (options->noise < 0 || !isfinite(options->noise))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the noise must be finite and positive");
    if ((unsigned)options->look > PERFDATA_DIFF_LAST_LOOK)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "`look` cannot be %d", options->look);
    if (options->measures >= BIT(PERFDATA_MEASURES))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "`measures` has an unknown bit");
    if (options->measures && diff->filter.event)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "--event and --measure each say what to judge; give only one");
    for (double *least = options->min_changes; least < options->min_changes + PERFDATA_MEASURES;
         least++) {
        if (!isfinite(*least))
            return pd_error(PERFDATA_ERROR_ARGUMENT, "the thresholds must be finite");
        *least = *least == 0 ? options->min_change : fmax(*least, 0);
    }
    options->noise = options->noise == 0 ? 0.1 : options->noise;
    return NULL;
}

static perfdata_error *add_side(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                size_t count)
{
    TRY(pd_diff_add_runs(diff, side, dbs, count));
    if (diff->run_counts[side])
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "the %s has no runs; `perfdata list` shows a database's recordings, with their "
                    "labels and tags",
                    pd_side_name(side));
}

static perfdata_error *compare(perfdata_diff *diff)
{
    TRY(pd_pair_runs(diff));
    TRY(pd_diff_survey(diff));
    bool has_doubt = false;
    TRY(pd_diff_collect(diff));
    const size_t *runs = diff->comparisons.items->model.runs;
    diff->result.paired = diff->comparisons.items->model.paired;
    VEC_FOREACH (comparison, &diff->comparisons) {
        TRY(pd_diff_measure(comparison, pd_diff_stop(diff)));
        if (comparison->event.measure == PERFDATA_MEASURE_ELAPSED && comparison->has_functions &&
            !diff->filter.by)
            pd_adjust_elapsed(comparison);
        TRY(pd_diff_judge(diff, comparison));
        has_doubt |= comparison->event.doubt != NULL;
        TRY(VEC_PUSH(&diff->events, &comparison->event));
    }
    TRY(pd_join_causes(diff));
    /* An assertion gets no allowance for noise, so more runs may yet make it hold. */
    bool has_regressed = diff->result.failed;
    TRY(pd_diff_assert(diff));
    diff->result.conclusive = pd_may_stop(diff->options.look, runs[PD_BASE]) &&
                              (has_regressed || (!has_doubt && !diff->result.failed));
    TRY(pd_name_sides(diff));
    if (runs[PD_BASE] == 1 && runs[PD_HEAD] == 1)
        TRY(pd_diff_note(diff,
                         "One run a side cannot show how much runs vary, so %.3g%% is assumed.",
                         100 * diff->options.noise));
    TRY(VEC_PUSH(&diff->events, NULL));
    TRY(VEC_PUSH(&diff->assertions, NULL));
    TRY(VEC_PUSH(&diff->notes, NULL));
    diff->result.confidence = 1 - 2 * diff->options.alpha;
    diff->result.events = diff->events.items;
    diff->result.assertions = diff->assertions.items;
    diff->result.notes = diff->notes.items;
    return NULL;
}

perfdata_error *perfdata_diff_run(perfdata_db *const *base, size_t base_count,
                                  perfdata_db *const *head, size_t head_count,
                                  const struct perfdata_diff_options *options,
                                  perfdata_diff **result)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    perfdata_diff *diff = calloc(1, sizeof *diff);
    TRY_ALLOC(diff);
    perfdata_error *error = take_options(diff, options);
    if (!error)
        error = add_side(diff, PD_BASE, base, base_count);
    if (!error)
        error = add_side(diff, PD_HEAD, head, head_count);
    if (!error)
        error = compare(diff);
    if (error)
        perfdata_diff_free(diff);
    else
        *result = diff;
    return error;
}

const struct perfdata_diff_result *perfdata_diff_result(const perfdata_diff *diff)
{
    return &diff->result;
}

perfdata_error *perfdata_diff_write_with_options(const perfdata_diff *diff,
                                                 const struct perfdata_diff_write_options *given,
                                                 FILE *out)
{
    struct perfdata_diff_write_options options;
    TRY(pd_copy_options(&options, sizeof options, given));
    options.limit = options.limit ?: DEFAULT_LIMIT;
    AUTO(pd_strings_free) struct pd_strings texts = {0};
    TRY(pd_strings_intern_valid(&texts, &options.title));
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    switch (options.format) {
    case PERFDATA_DIFF_TEXT:
    case PERFDATA_DIFF_MARKDOWN:
        TRY(pd_diff_write_summary(diff, &options, out));
        return pd_finish_output(out);
    case PERFDATA_DIFF_JSON:
        return pd_diff_write_json(&diff->result, out);
    case PERFDATA_DIFF_HTML:
        return pd_diff_write_page(diff, &options, out);
    }
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%d is not a format of a diff", options.format);
}

perfdata_error *perfdata_diff_write(const perfdata_diff *diff, enum perfdata_diff_format format,
                                    FILE *out)
{
    struct perfdata_diff_write_options options = {.size = sizeof options, .format = format};
    return perfdata_diff_write_with_options(diff, &options, out);
}

void perfdata_diff_free(perfdata_diff *diff)
{
    if (!diff)
        return;
    VEC_FOREACH (comparison, &diff->comparisons)
        pd_comparison_free(comparison);
    VEC_FOREACH (run, &diff->runs)
        pd_map_free(&run->events);
    VEC_FREE(&diff->comparisons);
    VEC_FREE(&diff->runs);
    VEC_FREE(&diff->events);
    VEC_FREE(&diff->assertions);
    VEC_FREE(&diff->notes);
    pd_object_keys_free(&diff->object_keys);
    pd_strings_free(&diff->processors);
    pd_arena_free(&diff->arena);
    free(diff);
}
