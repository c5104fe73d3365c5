#include "diff/survey.h"

#include "analysis/selection.h"
#include "model/event_names.h"
#include "store/load.h"

static const double notable_loss = 0.01; /* of a run's samples */

static perfdata_error *note_faults(perfdata_diff *diff, const struct pd_run *run,
                                   const struct pd_description *description)
{
    double lost = (double)pd_integer_of(description->lost_samples);
    double share = lost / (lost + (double)pd_integer_of(description->samples));
    if (description->complete.type && !pd_integer_of(description->complete))
        TRY(pd_diff_note(diff, "The %s run %s was cut short, so it may look cheaper than it was.",
                         pd_side_name(run->side), run->path));
    if (share > notable_loss)
        TRY(pd_diff_note(
            diff, "The %s run %s lost %.0f%% of its samples, so it looks cheaper than it was.",
            pd_side_name(run->side), run->path, 100 * share));
    return pd_strings_add(&diff->processors, pd_string_of(description->cpu_description),
                          &(uint32_t){0});
}

static perfdata_error *add_run(perfdata_diff *diff, struct pd_run run, bool by_id)
{
    AUTO_SNAPSHOT const struct pd_snapshot *outline = NULL;
    TRY(pd_load_outline(run.db, run.id, &outline));
    const struct pd_description *description = &outline->recording.description;
    TRY(pd_copy_text(&diff->arena, pd_string_of(description->label), &run.label));
    TRY(pd_copy_text(&diff->arena, pd_string_of(description->path), &run.path));
    TRY_ALLOC(run.path = run.path ?: pd_arena_printf(&diff->arena, "%lld", (long long)run.id));
    if (by_id && run.label && pd_looks_like_id(run.label))
        TRY(pd_diff_note(
            diff,
            "No run has the label %lld, so the %s is the run with that id, which is labelled %s.",
            (long long)run.id, pd_side_name(run.side), run.label));
    run.cpu_time_ns = pd_integer_of(description->cpu_time_ns);
    run.length_ns = (uint64_t)pd_integer_of(description->last_time_ns) -
                    pd_integer_of(description->first_time_ns);
    TRY(pd_load_tags(run.db, run.id, &diff->arena, &run.tags));
    TRY(note_faults(diff, &run, description));
    diff->run_counts[run.side]++;
    return VEC_PUSH(&diff->runs, run);
}

/* A label in any of the databases wins over an id in all. */
perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count)
{
    const char *const *lists[] = {diff->filter.tags, side == PD_BASE ? diff->options.base_tags
                                                                     : diff->options.head_tags};
    AUTO_VEC VEC(const char *) tags = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *tag = lists[i]; tag && *tag; tag++)
            TRY(VEC_PUSH(&tags, *tag));
    TRY(VEC_PUSH(&tags, NULL));
    const char *label = side == PD_BASE ? diff->options.base_label : diff->options.head_label;
    struct pd_choice choice = {.name = label ?: diff->filter.recording, .tags = tags.items};
    for (size_t i = 0; choice.name && i < count; i++)
        TRY(pd_db_has_label(dbs[i], choice.name, &choice.name_is_label));
    for (size_t i = 0; i < count; i++) {
        AUTO_VEC pd_recording_ids ids = {0};
        TRY(pd_db_find_recordings(dbs[i], choice, &ids));
        VEC_FOREACH (id, &ids)
            TRY(add_run(diff, (struct pd_run){.db = dbs[i], .side = side, .id = *id},
                        choice.name && !choice.name_is_label));
    }
    return NULL;
}

/* A comparison is named after its first event, without the modifiers that ask for precise
 * addresses. NULL when memory runs out. */
static const char *comparison_name(struct pd_arena *arena, const char *event)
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

/* The other clock stands in for an event, unless the run brings that one too. */
static bool may_stand_in(const struct pd_event_choice *choice, const char *other)
{
    VEC_FOREACH (event, &choice->events)
        if (!choice->wanted && !strcmp(event->canonical, other))
            return false;
    return true;
}

/* Sets the number, from 1, of the comparison that an event belongs to; 0 if there is none. */
static perfdata_error *find_comparison(const perfdata_diff *diff,
                                       const struct pd_event_choice *choice,
                                       const struct pd_selected_event *event, size_t *number)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *own = pd_event_canonical_name(&arena, event->family);
    TRY_ALLOC(own);
    const char *other = pd_event_other_clock(&arena, own);
    TRY_ALLOC(other);
    size_t same = 0, alike = 0;
    for (size_t i = diff->comparisons.count; i; i--) {
        const struct perfdata_diff_event *compared = &diff->comparisons.items[i - 1].event;
        if (strcmp(compared->unit, event->unit) != 0)
            continue;
        const char *name = pd_event_canonical_name(&arena, compared->name);
        TRY_ALLOC(name);
        same = strcmp(name, own) ? same : i;
        alike = strcmp(name, other) ? alike : i;
    }
    *number = same || !may_stand_in(choice, other) ? same : alike;
    return NULL;
}

/* Events without samples join in a second pass, since only another run can show that they count. */
static perfdata_error *enlist_events(perfdata_diff *diff, struct pd_run *run,
                                     const perfdata_selection *selection, bool first_pass)
{
    VEC_FOREACH (event, &selection->choice.events) {
        if (diff->filter.event && !event->chosen)
            continue;
        const char *name = comparison_name(&diff->arena, event->family);
        TRY_ALLOC(name);
        size_t number;
        TRY(find_comparison(diff, &selection->choice, event, &number));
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

static perfdata_error *survey_run(perfdata_diff *diff, struct pd_run *run, bool first_pass,
                                  size_t *with_callers)
{
    struct perfdata_filter filter = {.size = sizeof filter, .event = diff->filter.event};
    TRY(pd_stop_check(pd_diff_stop(diff)));
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(pd_select_recording(run->db, run->id, &filter, &selection));
    if (!selection->summary.samples && !*selection->summary.other_events)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "it has no samples, so it cannot be judged; check that the program ran, "
                        "and record for longer or at a higher rate");
    TRY(enlist_events(diff, run, selection, first_pass));
    if (!first_pass)
        return check_events(diff, run, &selection->summary);
    bool found = false;
    TRY(pd_has_callers(run->db, run->id, &found));
    *with_callers += found;
    return pd_object_keys_add(&diff->object_keys, &selection->outline->recording.profile.objects,
                              run->side);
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
    if (diff->processors.list.count < 2)
        return NULL;
    return pd_diff_note(diff, "The runs come from different processors: %s and %s.",
                        diff->processors.list.items[0], diff->processors.list.items[1]);
}
