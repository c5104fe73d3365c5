/* Which recording and which event a filter means. */
#include "analysis/selection.h"

static perfdata_error *consider_recording(void *context, sqlite3_stmt *row)
{
    perfdata_selection *selection = context;
    if (selection->summary.recording_id) {
        selection->summary.other_recordings++;
        return NULL;
    }
    selection->summary.recording_id = sqlite3_column_int64(row, 0);
    selection->first_time_ns = sqlite3_column_int64(row, 1);
    selection->wall_offset_ns = sqlite3_column_int64(row, 2);
    TRY(pd_load_text(&selection->loaded.texts, row, 3, &selection->path));
    return pd_load_text(&selection->loaded.texts, row, 4, &selection->summary.label);
}

/* A recording may hold switches and no sample. Its time then starts with the first interval. */
static perfdata_error *choose_recording(perfdata_selection *selection, const char *id)
{
    static const char query[] = "SELECT id, coalesce(first_time_ns, (SELECT min(time_ns) FROM "
                                "off_cpu WHERE recording_id = r.id)), wall_offset_ns, path, label "
                                "FROM _recordings r WHERE %s IS %Q ORDER BY id DESC";
    const char *wanted = id ?: selection->filter.recording, *column = "id";
    if (!id)
        TRY(pd_recording_key(&selection->db, 1, wanted, &column));
    TRY(pd_sql_each(selection->db->sql, consider_recording, selection, query, column, wanted));
    if (selection->summary.recording_id)
        return NULL;
    if (!wanted)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the database has no recording; import one");
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "no recording has the label or id '%s'; `perfdata info` lists them", wanted);
}

/* cpu_core/cycles/P and cpu_atom/cycles/P are both cycles:P. */
static const char *family_of(struct pd_arena *arena, const char *name)
{
    static const char *const core_prefixes[] = {"cpu_", "armv8_", "armv9_", "apple_"};
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    for (size_t i = 0; first != last && i < COUNT_OF(core_prefixes); i++)
        if (pd_starts_with(name, core_prefixes[i]))
            return pd_arena_printf(arena, "%.*s%s%s", (int)(last - first - 1), first + 1,
                                   last[1] && last[1] != ':' ? ":" : "", last + 1);
    return name;
}

static perfdata_error *add_event(void *context, sqlite3_stmt *row)
{
    perfdata_selection *selection = context;
    struct pd_strings *texts = &selection->loaded.texts;
    struct pd_selected_event event = {
        .unit = sqlite3_column_int(row, 1) ? "nanoseconds" : "count",
        .derived = sqlite3_column_int(row, 2),
        .cost = {sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4)},
    };
    TRY(pd_load_text(texts, row, 0, &event.name));
    TRY_ALLOC(event.name && (event.family = family_of(&texts->arena, event.name)));
    return VEC_PUSH(&selection->events, event);
}

static perfdata_error *load_events(perfdata_selection *selection)
{
    struct pd_id_range ids = selection->loaded.ids.events;
    TRY(pd_sql_each(selection->db->sql, add_event, selection,
                    "SELECT coalesce(name, ''), unit = 'nanoseconds', derived, samples, period "
                    "FROM _events WHERE id > %lld AND id <= %lld ORDER BY id",
                    (long long)ids.base, (long long)ids.base + ids.count));
    if (ids.count && selection->events.count == (size_t)ids.count)
        return NULL;
    return pd_error(PERFDATA_ERROR_FORMAT, "recording %lld has no events; import it again",
                    (long long)selection->summary.recording_id);
}

/* Whether `name` is `wanted` followed by nothing but modifiers or terms. */
static bool extends(const char *name, const char *wanted)
{
    if (!pd_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return *rest == '/' || *rest == ',' ||
           (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhpPGHSDIWebRX")]);
}

enum fit { FIT_NONE, FIT_PREFIX, FIT_FAMILY, FIT_NAME };

static enum fit fit_of(const struct pd_selected_event *event, const char *wanted)
{
    if (!wanted || !strcmp(event->family, wanted))
        return FIT_FAMILY;
    if (!strcmp(event->name, wanted))
        return FIT_NAME;
    return extends(event->family, wanted) ? FIT_PREFIX : FIT_NONE;
}

static int merit(const struct pd_selected_event *event, const char *wanted)
{
    return 4 * (int)fit_of(event, wanted) + (event->cost.samples ? 2 : 0) + !event->derived;
}

NEVER_NULL static perfdata_error *refuse_event(perfdata_selection *selection, const char *problem)
{
    const char *names = "";
    VEC_FOREACH (event, &selection->events)
        if (strlen(names) < 1000)
            TRY_ALLOC(names = pd_arena_printf(&selection->loaded.texts.arena, "%s%s%s", names,
                                              *names ? ", " : "", event->name));
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s '%s'; the recording has %s", problem,
                    selection->filter.event, names);
}

static struct pd_selected_event *best_event(const perfdata_selection *selection)
{
    struct pd_selected_event *best = selection->events.items;
    for (size_t i = 1; i < selection->events.count; i++)
        if (merit(&selection->events.items[i], selection->filter.event) >
            merit(best, selection->filter.event))
            best = &selection->events.items[i];
    return best;
}

static perfdata_error *check_fit(perfdata_selection *selection,
                                 const struct pd_selected_event *best)
{
    const char *wanted = selection->filter.event;
    if (fit_of(best, wanted) == FIT_NONE)
        return refuse_event(selection, "there is no event");
    VEC_FOREACH (event, &selection->events)
        if (fit_of(best, wanted) == FIT_PREFIX && merit(event, wanted) == merit(best, wanted) &&
            strcmp(event->family, best->family) != 0)
            return refuse_event(selection, "more than one event fits");
    return NULL;
}

/* Other kinds of core counted the rest of the same work. An event that was given twice did not. */
static bool completes(const perfdata_selection *selection, const struct pd_selected_event *event,
                      const struct pd_selected_event *best)
{
    if (fit_of(best, selection->filter.event) == FIT_NAME || event->family == event->name ||
        best->family == best->name || strcmp(event->family, best->family) != 0)
        return false;
    VEC_FOREACH (other, &selection->events)
        if (other->chosen && other->name == event->name)
            return false;
    return true;
}

static perfdata_error *choose_event(perfdata_selection *selection)
{
    struct perfdata_summary *summary = &selection->summary;
    struct pd_selected_event *best = best_event(selection);
    TRY(check_fit(selection, best));
    best->chosen = true;
    VEC_FOREACH (event, &selection->events) {
        event->chosen = event->chosen || completes(selection, event, best);
        if (event->chosen) {
            summary->event_samples += event->cost.samples;
            summary->event_period += event->cost.period;
            TRY(VEC_PUSH(&selection->parts, event->name));
        } else if (event->cost.samples) {
            TRY(VEC_PUSH(&selection->other_events, event->name));
        }
    }
    selection->derived = best->derived;
    summary->event = selection->parts.count > 1 ? best->family : best->name;
    summary->unit = best->unit;
    TRY(VEC_PUSH(&selection->parts, NULL));
    TRY(VEC_PUSH(&selection->other_events, NULL));
    summary->parts = selection->parts.items;
    summary->other_events = selection->other_events.items;
    return NULL;
}

perfdata_error *pd_selection_choose(perfdata_selection *selection, const char *id)
{
    TRY(choose_recording(selection, id));
    TRY(pd_load_names(selection->db, selection->summary.recording_id, &selection->loaded));
    TRY(load_events(selection));
    return choose_event(selection);
}
