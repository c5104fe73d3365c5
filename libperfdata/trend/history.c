#include "trend/history.h"

#include "analysis/matching.h"
#include "analysis/report.h"
#include "base/numbers.h"
#include "diff/names.h"
#include "model/event_names.h"
#include "names/pieces.h"
#include "store/read/load.h"
#include "store/schema/run_order.h"

#include <math.h>

/* The functions of a history: which rows of one run's report are which of another's.
 *
 * Objects are the same if their names in diff/names.h are. One that has a new name
 * is the object that this run lacks and that had its costliest function. */

/* All zero is empty. */
struct pd_trend_functions {
    struct pd_matcher matcher;
    struct pd_object_names objects;
    struct pd_strings names;
    struct pd_map scopes;  /* by the number of an object's name */
    struct pd_map holders; /* by the number of a short name, the last scope that had it */
};

/* The objects of one run. */
struct run_objects {
    struct pd_strings paths;
    struct pd_map by_path; /* objects, by the number of a path */
    struct pd_map present; /* the scopes that they have */
};

static void free_run_objects(struct run_objects *run)
{
    pd_strings_free(&run->paths);
    pd_map_free(&run->by_path);
    pd_map_free(&run->present);
}

static perfdata_error *list_objects(struct pd_trend_functions *functions,
                                    const struct pd_profile *profile, struct run_objects *run)
{
    TRY(pd_note_objects(&functions->objects, &profile->objects));
    for (uint32_t i = 0; i <= profile->objects.list.count; i++) {
        const struct pd_object *object = pd_object_of(profile, i);
        uint32_t path, name = 0;
        TRY(pd_strings_add(&run->paths, object->path, &path));
        if (pd_map_get(&run->by_path, path))
            continue;
        TRY(pd_map_add_pointer(&run->by_path, path, object));
        TRY(pd_name_object(&functions->objects, object->path, &name));
        TRY(pd_map_set(&run->present, pd_map_get(&functions->scopes, name), true));
    }
    return NULL;
}

static perfdata_error *find_scope(struct pd_trend_functions *functions, struct run_objects *run,
                                  struct pd_run_function *function)
{
    uint32_t object = 0, name;
    TRY(pd_name_object(&functions->objects, function->object->path, &object));
    TRY(pd_strings_add(&functions->names, function->short_name, &name));
    if (!(function->scope = pd_map_get(&functions->scopes, object))) {
        uint64_t holder = pd_map_get(&functions->holders, name);
        function->scope = holder && !pd_map_get(&run->present, holder) ? holder : object;
        TRY(pd_map_add(&functions->scopes, object, function->scope));
        TRY(pd_map_set(&run->present, function->scope, true));
    }
    return name ? pd_map_set(&functions->holders, name, function->scope) : NULL;
}

/* Numbers the first `count` rows of a report in `numbered`. The last run comes first. */
static perfdata_error *number_rows(struct pd_trend_functions *functions,
                                   const struct pd_report *report, size_t count,
                                   pd_run_functions *numbered)
{
    const perfdata_selection *selection = report->selection;
    const struct pd_profile *outline = &selection->outline->recording.profile;
    AUTO(free_run_objects) struct run_objects run = {0};
    TRY(list_objects(functions, outline, &run));
    for (const struct pd_report_row *row = report->rows.items; count--; row++) {
        const char *path = pd_string_of(row->object);
        struct pd_run_function function = {
            .name = pd_string_of(row->function),
            .place = row->function_number,
            .short_name = pd_string_of(row->short_function),
            .object = pd_map_get_pointer(&run.by_path, path ? pd_strings_find(&run.paths, path) : 0)
                          ?: pd_object_of(outline, 0)};
        TRY(find_scope(functions, &run, &function));
        TRY(VEC_PUSH(numbered, function));
    }
    functions->matcher.is_same_work = functions->matcher.is_backwards = true;
    return pd_match_run(&functions->matcher,
                        (struct pd_matched_run){.db = selection->db,
                                                .id = selection->summary.recording_id,
                                                .snapshot = selection->snapshot,
                                                .stop = selection->stop},
                        numbered);
}

/* After pd_settle_names(). The names are copied to the arena. */
static perfdata_error *name_series(const struct pd_trend_functions *functions, uint32_t number,
                                   struct pd_arena *arena, struct pd_trend_series *series)
{
    struct pd_function names = pd_matched_names(&functions->matcher, number);
    TRY(pd_copy_text(arena, names.name ?: "[unknown]", &series->function));
    TRY(pd_copy_text(arena, names.short_name, &series->short_function));
    TRY_ALLOC(series->short_function =
                  series->short_function ?: pd_short_name(arena, series->function));
    return NULL;
}

static void trend_functions_free(struct pd_trend_functions *functions)
{
    pd_matcher_free(&functions->matcher);
    pd_strings_free(&functions->names);
    pd_object_names_free(&functions->objects);
    pd_map_free(&functions->scopes);
    pd_map_free(&functions->holders);
}

static const double negligible = 0.04; /* of the least cost that can matter */

struct function {
    struct pd_trend_series series;
    size_t runs_that_matter, runs_with_callees; /* in which its self cost does, and its callees' */
    double *inclusive_costs;
};

struct entry {
    uint32_t function, run; /* runs count from the last */
    double cost, inclusive_cost;
};

struct reader {
    perfdata_trend *trend;
    perfdata_db *db;
    struct perfdata_filter filter;
    struct pd_trend_functions matched;
    VEC(struct function) functions; /* by their number there, less 1 */
    VEC(struct entry) entries;
    VEC(double) totals;
    struct pd_cost sum;
};

static void free_reader(struct reader *reader)
{
    trend_functions_free(&reader->matched);
    VEC_FREE(&reader->functions);
    VEC_FREE(&reader->entries);
    VEC_FREE(&reader->totals);
}

static perfdata_error *keep_text(struct pd_arena *arena, const char *text, const char **copy)
{
    if (text)
        TRY_ALLOC(*copy = pd_valid_text(arena, text, strlen(text)));
    return NULL;
}

static perfdata_error *add_run(perfdata_trend *trend, perfdata_db *db, int64_t id)
{
    const char *key = trend->options.order_by;
    PD_TAKE_TURN(db);
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(pd_select_recording(db, id, NULL, &selection));
    const struct pd_description *description = &selection->outline->recording.description;
    struct pd_trend_run run = {.id = id, .date_ns = pd_integer_of(description->date_ns)};
    TRY(keep_text(&trend->arena, pd_string_of(description->label), &run.label));
    TRY(pd_find_measures(selection, &run.measures));
    TRY(pd_load_tags(db, id, &trend->arena, &run.tags));
    for (const char *const *tag = run.tags; key && *tag; tag++)
        if (pd_starts_with(*tag, key) && (*tag)[strlen(key)] == '=')
            run.rank = *tag + strlen(key) + 1;
    return key && !run.rank ? NULL : VEC_PUSH(&trend->runs, run);
}

static perfdata_error *order_runs(perfdata_trend *trend)
{
    AUTO_VEC pd_ranked_runs ranked = {0};
    AUTO_VEC typeof(trend->runs) given = trend->runs;
    enum pd_run_order order;
    trend->runs = (typeof(trend->runs)){0};
    VEC_FOREACH (run, &given) /* they are in the order of their ids */
        TRY(VEC_PUSH(&ranked, (struct pd_ranked_run){run - given.items, run->date_ns, run->rank}));
    TRY(pd_order_runs(&ranked, &order));
    VEC_FOREACH (run, &ranked) {
        given.items[run->id].key = run->key;
        TRY(VEC_PUSH(&trend->runs, given.items[run->id]));
    }
    if (order == PD_BY_FIRST_RUN)
        return pd_trend_note(trend,
                             "The values of %s have no order of their own, so they are in the "
                             "order in which they were first run.",
                             trend->options.order_by);
    if (order == PD_AS_DATES)
        return NULL;
    PD_ASSUME(trend->runs.items);
    return pd_trend_note(
        trend, "The order of %s is not that of the runs' dates. It goes from %s to %s.",
        trend->options.order_by, trend->runs.items->rank, VEC_LAST(&trend->runs)->rank);
}

perfdata_error *pd_find_runs(perfdata_trend *trend, perfdata_db *db,
                             const struct perfdata_filter *filter)
{
    struct pd_choice choice = {.name = filter->recording, .tags = filter->tags};
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_db_find_recordings(db, choice, &ids));
    if (!ids.count)
        return pd_nothing_chosen(choice);
    VEC_FOREACH (id, &ids) {
        TRY(pd_stop_check(
            (struct pd_stop){.wanted = filter->stop, .context = filter->stop_context}));
        TRY(add_run(trend, db, *id));
    }
    if (!trend->runs.count)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "no run has a tag '%s' to order it by; `perfdata list` shows the tags",
                        trend->options.order_by);
    size_t untagged = ids.count - trend->runs.count;
    if (untagged)
        TRY(pd_trend_note(trend, "Left out for lack of the tag %s: %zu run%s.",
                          trend->options.order_by, untagged, pd_plural(untagged)));
    return order_runs(trend);
}

/* `least` is the cost that matters. */
static perfdata_error *add_entry(struct reader *reader, const struct pd_run_function *matched,
                                 struct pd_total cost, double least)
{
    struct entry entry = {matched->number - 1, reader->totals.count, (double)cost.self.period,
                          (double)cost.total.period};
    TRY(VEC_EXTEND(&reader->functions, matched->number));
    struct function *function = &reader->functions.items[matched->number - 1];
    if (!function->series.object)
        TRY(keep_text(&reader->trend->arena, matched->object->path, &function->series.object));
    function->runs_that_matter += entry.cost > 0 && entry.cost >= least;
    function->runs_with_callees += entry.inclusive_cost - entry.cost > least;
    return VEC_PUSH(&reader->entries, entry);
}

/* Time on the critical path is measured, but for that of running. */
static perfdata_error *add_costs(struct reader *reader, perfdata_selection *selection)
{
    AUTO(pd_report_free) struct pd_report report = {.selection = selection};
    TRY(pd_report_make(&report));
    struct pd_cost sum = {selection->summary.samples, selection->summary.period};
    double least = (double)sum.period * reader->trend->options.min_impact;
    size_t count = 0;
    VEC_FOREACH (row, &report.rows)
        if ((double)row->cost.total.period > negligible * least)
            report.rows.items[count++] = *row;
    AUTO_VEC pd_run_functions matched = {0};
    TRY(number_rows(&reader->matched, &report, count, &matched));
    for (size_t i = 0; i < matched.count; i++)
        TRY(add_entry(reader, &matched.items[i], report.rows.items[i].cost, least));
    if (selection->choice.is_elapsed && selection->choice.running_ns)
        sum.samples = sum.period / selection->choice.running_ns;
    pd_cost_add(&reader->sum, sum);
    return VEC_PUSH(&reader->totals, (double)sum.period);
}

/* A name without modifiers finds an event that has some, which is another than the last run's. */
static perfdata_error *check_event(const perfdata_trend *trend,
                                   const struct perfdata_summary *summary)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *own = pd_event_canonical_name(&arena, summary->event);
    const char *last = pd_event_canonical_name(&arena, trend->result.event);
    TRY_ALLOC(own && last);
    const char *other = pd_event_other_clock(&arena, own);
    TRY_ALLOC(other);
    if (!strcmp(own, last) || !strcmp(other, last))
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "its event %s cannot be compared with %s",
                    summary->event, trend->result.event);
}

/* The last run settles the event, and shows whether the filter is sound. An earlier one that it
 * cannot be applied to is left out, and only the first of those gets a note. */
static perfdata_error *read_run(struct reader *reader, struct pd_trend_run *run, size_t *left_out)
{
    perfdata_trend *trend = reader->trend;
    PD_TAKE_TURN(reader->db);
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(pd_stop_check(
        (struct pd_stop){.wanted = reader->filter.stop, .context = reader->filter.stop_context}));
    perfdata_error *error = pd_select_recording(reader->db, run->id, &reader->filter, &selection);
    if (!error && reader->totals.count)
        error = check_event(trend, &selection->summary);
    if (error && (!reader->totals.count || perfdata_error_kind(error) != PERFDATA_ERROR_ARGUMENT))
        return error;
    if (error) {
        perfdata_error *failure =
            (*left_out)++ ? NULL
                          : pd_trend_note(trend, "Run %lld is left out, as are any like it: %s.",
                                          (long long)run->id, perfdata_error_message(error));
        perfdata_error_free(error);
        run->id = 0;
        return failure;
    }
    if (!reader->totals.count) {
        TRY(keep_text(&trend->arena, selection->summary.event, &trend->result.event));
        TRY(keep_text(&trend->arena, selection->summary.unit, &trend->result.unit));
        if (!reader->filter.event)
            TRY_ALLOC(reader->filter.event = pd_event_family(&trend->arena, trend->result.event));
        if (selection->summary.advice)
            TRY(pd_trend_note(trend, "In the last run, %s.", selection->summary.advice));
    }
    return add_costs(reader, selection);
}

static perfdata_error *add_series(perfdata_trend *trend, struct pd_trend_series *series)
{
    size_t count = trend->runs.count;
    TRY_ALLOC(series->costs = pd_arena_alloc(&trend->arena, 3 * count * sizeof(double)));
    series->adjusted = series->costs + count;
    series->fitted = series->adjusted + count;
    return VEC_PUSH(&trend->series, *series);
}

static perfdata_error *add_function(struct reader *reader, struct function *function)
{
    perfdata_trend *trend = reader->trend;
    bool has_self = function->runs_that_matter >= PD_SHORTEST_SEGMENT;
    bool has_callees = function->runs_with_callees >= PD_SHORTEST_SEGMENT;
    if (has_self || has_callees)
        TRY(name_series(&reader->matched, function - reader->functions.items + 1, &trend->arena,
                        &function->series));
    struct pd_trend_series inclusive = function->series;
    inclusive.inclusive = true;
    if (has_self)
        TRY(add_series(trend, &function->series));
    if (has_callees && *inclusive.function != '[')
        TRY(add_series(trend, &inclusive));
    function->inclusive_costs = inclusive.costs;
    return NULL;
}

static perfdata_error *make_series(struct reader *reader, enum perfdata_measure measure)
{
    perfdata_trend *trend = reader->trend;
    struct pd_trend_series total = {0};
    size_t last = trend->runs.count - 1;
    TRY(add_series(trend, &total));
    for (size_t i = 0; i <= last; i++)
        total.costs[i] = trend->has_exact_total
                             ? (double)trend->runs.items[i].measures.totals[measure]
                             : reader->totals.items[last - i];
    TRY(pd_settle_names(&reader->matched.matcher));
    VEC_FOREACH (function, &reader->functions)
        TRY(add_function(reader, function));
    VEC_FOREACH (entry, &reader->entries) {
        const struct function *function = &reader->functions.items[entry->function];
        if (function->series.costs)
            function->series.costs[last - entry->run] += entry->cost;
        if (function->inclusive_costs)
            function->inclusive_costs[last - entry->run] += entry->inclusive_cost;
    }
    trend->sample_period =
        fmax((double)reader->sum.period / (double)MAX(reader->sum.samples, 1), 1);
    return NULL;
}

/* Exact totals do without the events, which a reduced run has lost. */
static perfdata_error *settle_totals(perfdata_trend *trend, const struct perfdata_filter *filter,
                                     bool *has_functions)
{
    enum perfdata_measure measure = pd_measure_of(filter->event);
    trend->has_exact_total =
        measure != PERFDATA_MEASURE_CPU && !pd_filter_with(filter, PD_CHANGES_COST);
    VEC_FOREACH (run, &trend->runs) {
        trend->has_exact_total &= run->measures.totals[measure] > 0;
        *has_functions &= run->measures.has_functions[measure];
    }
    if ((*has_functions |= !trend->has_exact_total))
        return NULL;
    trend->result.event = pd_measures[measure].event;
    trend->result.unit = pd_measures[measure].unit;
    return pd_trend_note(trend, "Some runs have only the total of %s, so no function is named.",
                         pd_measures[measure].title);
}

perfdata_error *pd_read_history(perfdata_trend *trend, perfdata_db *db,
                                const struct perfdata_filter *filter)
{
    AUTO(free_reader) struct reader reader = {.trend = trend, .db = db, .filter = *filter};
    enum perfdata_measure measure = pd_measure_of(filter->event);
    size_t left_out = 0, kept = 0;
    bool has_functions = true;
    reader.filter.end_at_waiter |= measure != PERFDATA_MEASURE_CPU;
    if (!filter->no_infer && (reader.filter.no_infer = PD_DIFFER_IN_INFERENCE(&trend->runs)))
        TRY(pd_trend_note(trend, PD_INFERENCE_NOTE));
    TRY(settle_totals(trend, filter, &has_functions));
    for (size_t i = trend->runs.count; has_functions && i--;)
        TRY(read_run(&reader, &trend->runs.items[i], &left_out));
    VEC_FOREACH (run, &trend->runs)
        if (run->id)
            trend->runs.items[kept++] = *run;
    trend->result.runs = trend->runs.count = kept;
    if (kept < PD_FEWEST_RUNS)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "a trend needs at least %d runs, and %zu can be used; `perfdata diff` compares fewer",
            PD_FEWEST_RUNS, kept);
    return make_series(&reader, measure);
}
