/* A first, quick look at every run: it finds the events to compare and the objects of each side,
 * and notes what makes a run less trustworthy. */
#include "diff/diff.h"

#include "analysis/selection.h"

static const double notable_loss = 0.01; /* of a run's samples */

struct listing {
    perfdata_diff *diff;
    struct pd_run run;
    bool by_id;
};

perfdata_error *pd_run_error(const struct pd_run *run, perfdata_error *error)
{
    if (!error || perfdata_error_kind(error) == PERFDATA_ERROR_MEMORY)
        return error;
    perfdata_error *placed =
        pd_error(perfdata_error_kind(error), "%s run %s: %s", pd_side_name(run->side), run->path,
                 perfdata_error_message(error));
    perfdata_error_free(error);
    return placed;
}

static perfdata_error *copy_column(perfdata_diff *diff, sqlite3_stmt *row, int column,
                                   const char **copy)
{
    const char *text = pd_sql_text(row, column);
    if (text)
        TRY_ALLOC(*copy = pd_valid_text(&diff->arena, text, strlen(text)));
    return NULL;
}

static perfdata_error *add_run(void *context, sqlite3_stmt *row)
{
    const struct listing *listing = context;
    perfdata_diff *diff = listing->diff;
    struct pd_run run = listing->run;
    TRY(copy_column(diff, row, 0, &run.id));
    TRY(copy_column(diff, row, 1, &run.label));
    TRY(copy_column(diff, row, 2, &run.path));
    if (listing->by_id && run.label && pd_looks_like_id(run.label))
        TRY(pd_diff_note(
            diff,
            "No run has the label %s, so the %s is the run with that id, which is labelled %s.",
            run.id, pd_side_name(run.side), run.label));
    if (sqlite3_column_int(row, 3))
        TRY(pd_diff_note(diff, "The %s run %s was cut short, so it may look cheaper than it was.",
                         pd_side_name(run.side), run.path));
    double lost = sqlite3_column_double(row, 4);
    if (lost > notable_loss)
        TRY(pd_diff_note(
            diff, "The %s run %s lost %.0f%% of its samples, so it looks cheaper than it was.",
            pd_side_name(run.side), run.path, 100 * lost));
    diff->run_counts[run.side]++;
    return VEC_PUSH(&diff->runs, run);
}

perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count)
{
    static const char query[] =
        "SELECT id, label, coalesce(path, id), complete = 0, "
        "1.0 * lost_samples / (lost_samples + samples) FROM _recordings WHERE %s IS %Q ORDER BY id";
    const char *label = side == PD_BASE ? diff->options.base_label : diff->options.head_label;
    if (!label)
        label = diff->filter.recording;
    const char *column;
    TRY(pd_recording_key(dbs, count, label, &column));
    for (size_t i = 0; i < count; i++) {
        struct listing listing = {diff, {.db = dbs[i], .side = side}, !strcmp(column, "id")};
        TRY(pd_sql_each(dbs[i]->sql, add_run, &listing, query, column, label));
    }
    return NULL;
}

/* The event's name without the modifiers that ask for precise addresses: they change where a sample
 * lands, but not what is counted. NULL when memory runs out. */
static const char *comparable_name(struct pd_arena *arena, const char *event)
{
    char *name = pd_arena_copy(arena, event, strlen(event));
    char *colon = name ? strrchr(name, ':') : NULL;
    if (!colon || colon[1 + strspn(colon + 1, "ukhpPGH")])
        return name;
    char *out = colon + 1;
    for (const char *at = out; *at; at++)
        if (*at != 'p' && *at != 'P')
            *out++ = *at;
    *(out == colon + 1 ? colon : out) = '\0';
    return name;
}

/* The number, from 1, of the comparison that an event belongs to; 0 if there is none. */
static size_t find_comparison(const perfdata_diff *diff, const char *name, const char *unit)
{
    for (size_t i = 0; i < diff->comparisons.count; i++) {
        const struct perfdata_diff_event *event = &diff->comparisons.items[i].event;
        if (!strcmp(event->name, name) && !strcmp(event->unit, unit))
            return i + 1;
    }
    return 0;
}

/* Events without samples join in a second pass, since only another run can show that they count. */
static perfdata_error *enlist_events(perfdata_diff *diff, struct pd_run *run,
                                     const perfdata_selection *selection, bool first_pass)
{
    VEC_FOREACH (event, &selection->events) {
        if (diff->filter.event && !event->chosen)
            continue;
        const char *name = comparable_name(&diff->arena, event->family);
        TRY_ALLOC(name);
        size_t number = find_comparison(diff, name, event->unit);
        bool wanted = event->chosen || (event->cost.samples && !event->derived);
        if (first_pass && wanted && !number)
            TRY(VEC_PUSH(&diff->comparisons,
                         (struct pd_comparison){.event = {.name = name, .unit = event->unit}}));
        if (first_pass || !number || pd_map_get(&run->events, number))
            continue;
        const char *own = pd_arena_copy(&diff->arena, event->family, strlen(event->family));
        TRY_ALLOC(own);
        TRY(pd_map_add_pointer(&run->events, number, diff->filter.event ?: own));
    }
    return NULL;
}

static perfdata_error *check_events(const perfdata_diff *diff, const struct pd_run *run,
                                    const struct perfdata_summary *summary)
{
    for (size_t i = 0; i < diff->comparisons.count; i++) {
        const struct perfdata_diff_event *event = &diff->comparisons.items[i].event;
        if (!pd_map_get(&run->events, i + 1))
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "its event %s (%s) cannot be compared with %s (%s) of another run; "
                            "record the same events, or choose a common one with --event",
                            summary->event, summary->unit, event->name, event->unit);
    }
    return NULL;
}

static perfdata_error *has_callers(const struct pd_run *run, const struct pd_loaded *loaded,
                                   int64_t *found)
{
    struct pd_id_range stacks;
    TRY(pd_db_range(run->db, loaded->recording_id, "_stacks", &stacks));
    return pd_sql_integer(run->db->sql, found,
                          "SELECT 1 FROM _stacks WHERE id > %lld AND id <= %lld AND parent_id "
                          "LIMIT 1",
                          (long long)stacks.base, (long long)stacks.base + stacks.count);
}

static perfdata_error *survey_run(perfdata_diff *diff, struct pd_run *run, bool first_pass,
                                  size_t *with_callers)
{
    struct perfdata_filter filter = {sizeof filter, .event = diff->filter.event};
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(pd_select(run->db, run->id, &filter, &selection));
    if (!selection->summary.samples && !*selection->summary.other_events)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "it has no samples, so it cannot be judged; check that the program ran, "
                        "and record for longer or at a higher rate");
    TRY(enlist_events(diff, run, selection, first_pass));
    if (!first_pass)
        return check_events(diff, run, &selection->summary);
    int64_t found;
    TRY(has_callers(run, &selection->loaded, &found));
    *with_callers += found;
    return pd_object_keys_add(&diff->object_keys, &selection->loaded, run->side);
}

static perfdata_error *keep_processor(void *context, sqlite3_stmt *row)
{
    return pd_strings_add(context, pd_sql_text(row, 0), &(uint32_t){0});
}

static perfdata_error *note_processors(perfdata_diff *diff)
{
    AUTO(pd_strings_free) struct pd_strings processors = {0};
    VEC_FOREACH (run, &diff->runs)
        TRY(pd_sql_each(run->db->sql, keep_processor, &processors,
                        "SELECT cpu_description FROM _recordings WHERE id = %Q", run->id));
    if (processors.list.count < 2)
        return NULL;
    return pd_diff_note(diff, "The runs come from different processors: %s and %s.",
                        processors.list.items[0], processors.list.items[1]);
}

perfdata_error *pd_diff_survey(perfdata_diff *diff)
{
    size_t with_callers = 0;
    for (int pass = 0; pass < 2; pass++)
        VEC_FOREACH (run, &diff->runs)
            TRY(pd_run_error(run, survey_run(diff, run, pass == 0, &with_callers)));
    diff->without_callers = with_callers && with_callers < diff->runs.count;
    if (diff->without_callers)
        TRY(pd_diff_note(diff, "Only some runs have call stacks, so callers are left out of all."));
    return note_processors(diff);
}
