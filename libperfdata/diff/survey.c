#include "diff/survey.h"

#include "model/event_names.h"

struct survey {
    perfdata_diff *diff;
    struct pd_map numbers; /* of comparisons, from 1, by an event's canonical name and its unit */
    size_t with_callers;
};

static void free_survey(struct survey *survey)
{
    pd_map_free(&survey->numbers);
}

static bool is_wanted(const perfdata_diff *diff, enum perfdata_measure measure)
{
    if (diff->filter.event)
        return pd_measure_of(diff->filter.event) == measure;
    return !diff->options.measures || diff->options.measures & BIT(measure);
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

static uint64_t key_of(const char *name, const char *unit)
{
    return pd_hash_pair(pd_hash_bytes(name, strlen(name)), pd_hash_bytes(unit, strlen(unit)));
}

/* Sets the number, from 1, of the comparison that an event belongs to. If there is none it is made
 * if it is wanted, and is else 0. */
static perfdata_error *find_comparison(struct survey *survey, const struct pd_event_choice *choice,
                                       const struct pd_selected_event *event, bool wanted,
                                       size_t *number)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    perfdata_diff *diff = survey->diff;
    const char *own = pd_event_canonical_name(&arena, event->family);
    TRY_ALLOC(own);
    const char *other = pd_event_other_clock(&arena, own);
    TRY_ALLOC(other);
    *number = pd_map_get(&survey->numbers, key_of(own, event->unit));
    if (!*number && other != own && may_stand_in(choice, other))
        *number = pd_map_get(&survey->numbers, key_of(other, event->unit));
    if (*number || !wanted)
        return NULL;
    const char *name = comparison_name(&diff->arena, event->family);
    TRY_ALLOC(name);
    TRY(VEC_PUSH(&diff->comparisons,
                 (struct pd_comparison){.event = {.name = name, .unit = event->unit},
                                        .has_functions = true}));
    return pd_map_add(&survey->numbers, key_of(own, event->unit),
                      *number = diff->comparisons.count);
}

/* Events without samples join in a second pass, since only another run can show that they count. */
static perfdata_error *enlist_events(struct survey *survey, struct pd_run *run,
                                     const perfdata_selection *selection, bool first_pass)
{
    perfdata_diff *diff = survey->diff;
    VEC_FOREACH (event, &selection->choice.events) {
        if (diff->filter.event && !event->chosen)
            continue;
        bool wanted = (diff->filter.event || !pd_only_serves(&run->measures, event->name)) &&
                      (event->chosen || (event->cost.samples && !event->derived));
        size_t number;
        TRY(find_comparison(survey, &selection->choice, event, first_pass && wanted, &number));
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

static perfdata_error *open_run(const perfdata_diff *diff, const struct pd_run *run,
                                const char *event, perfdata_selection **selection)
{
    TRY(pd_stop_check(pd_diff_stop(diff)));
    return pd_select_recording(
        run->db, run->id, &(struct perfdata_filter){.size = sizeof diff->filter, .event = event},
        selection);
}

/* A short command can end without a sample, and still has its totals. */
static perfdata_error *survey_run(struct survey *survey, struct pd_run *run)
{
    perfdata_diff *diff = survey->diff;
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(open_run(diff, run, NULL, &selection));
    TRY(pd_find_measures(selection, &run->measures));
    bool has_totals = run->measures.totals[PERFDATA_MEASURE_CPU] ||
                      run->measures.totals[PERFDATA_MEASURE_ELAPSED];
    if (!selection->summary.samples && !*selection->summary.other_events && !has_totals)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "it has no samples, so it cannot be judged; check that the program ran, "
                        "and record for longer or at a higher rate");
    bool found = !selection->summary.samples && has_totals;
    TRY(found ? NULL : pd_has_callers(run->db, run->id, &found));
    survey->with_callers += found;
    return pd_object_keys_add(&diff->object_keys, &selection->outline->recording.profile.objects,
                              run->side);
}

static perfdata_error *survey_events(struct survey *survey, struct pd_run *run, bool first_pass)
{
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(open_run(survey->diff, run, survey->diff->filter.event, &selection));
    TRY(enlist_events(survey, run, selection, first_pass));
    return first_pass ? NULL : check_events(survey->diff, run, &selection->summary);
}

/* A side that has no run for a measure does with those that it has. */
static bool serves(const perfdata_diff *diff, const struct pd_run *run,
                   enum perfdata_measure measure)
{
    bool is_needed = true;
    if (pd_serves_for(&run->measures, measure))
        return true;
    VEC_FOREACH (other, &diff->runs)
        is_needed &= other->side != run->side || !pd_serves_for(&other->measures, measure);
    return is_needed;
}

/* Its runs are pairs if no run has lost its partner. */
static perfdata_error *choose_runs(const perfdata_diff *diff, struct pd_comparison *comparison)
{
    struct pd_noise_model *model = &comparison->model;
    size_t pairs = diff->run_counts[PD_BASE];
    model->paired = diff->result.paired;
    VEC_FOREACH (run, &diff->runs) {
        bool is_chosen = run->serves[comparison->event.measure];
        if (model->paired && run->side == PD_BASE)
            model->paired = is_chosen == run[pairs].serves[comparison->event.measure];
        model->runs[run->side] += is_chosen;
        if (is_chosen)
            TRY(VEC_PUSH(&comparison->runs, (struct pd_run_cost){.run = run, .side = run->side}));
    }
    model->paired &= model->runs[PD_BASE] > 1;
    comparison->event.base_runs = model->runs[PD_BASE];
    comparison->event.head_runs = model->runs[PD_HEAD];
    return NULL;
}

/* Which flag rules out the measures that are not sampled, unless they are asked for; or NULL. */
static const char *find_obstacle(const perfdata_diff *diff)
{
    if (diff->options.shares)
        return "--shares";
    if (!pd_is_whole(diff->options.base_part) || !pd_is_whole(diff->options.head_part))
        return "a part of each side";
    return pd_filter_needs_sampled(&diff->filter);
}

static perfdata_error *note_what_is_missing(perfdata_diff *diff,
                                            const struct pd_comparison *comparison)
{
    enum perfdata_measure measure = comparison->event.measure;
    bool sees_all = true;
    VEC_FOREACH (cost, &comparison->runs)
        sees_all &= measure == PERFDATA_MEASURE_MEMORY ? cost->run->measures.sees_frees
                                                       : cost->run->measures.sees_waiters;
    if (!comparison->has_functions)
        return pd_diff_note(diff, "Some runs have only the total of %s, so no function is named.",
                            pd_measures[measure].title);
    if (sees_all || !comparison->has_exact_total)
        return NULL;
    return pd_diff_note(
        diff,
        measure == PERFDATA_MEASURE_MEMORY
            ? "Frees were not traced, as that needs root or the right to use tracepoints, so a "
              "function's "
              "memory is what it touched. The peak is exact."
            : "Waits have no stacks, which need kernel.perf_event_paranoid=1, so no function is "
              "named for them. Elapsed time is exact.");
}

static perfdata_error *add_measure(perfdata_diff *diff, enum perfdata_measure measure)
{
    const struct pd_measure *known = &pd_measures[measure];
    struct pd_comparison comparison = {
        .event = {.name = known->event, .unit = known->unit, .measure = measure},
        .has_functions = true,
        .has_exact_total = true};
    bool is_usual = true, is_asked = diff->filter.event || diff->options.measures;
    bool is_whole = !pd_filter_with(&diff->filter, PD_CHANGES_COST) && !diff->options.only &&
                    !find_obstacle(diff);
    VEC_FOREACH (run, &diff->runs) {
        const struct pd_run_measures *has = &run->measures;
        if (!run->serves[measure])
            continue;
        is_usual &= has->is_usual[measure];
        comparison.has_functions &= has->has_functions[measure];
        comparison.has_exact_total &= is_whole && has->totals[measure];
    }
    bool is_possible = comparison.has_functions || comparison.has_exact_total;
    if (!is_asked && (!is_usual || !is_possible || find_obstacle(diff)))
        return is_usual
                   ? pd_diff_note(diff, "With %s, %s is not judged.",
                                  find_obstacle(diff) ?: "these runs and filters", known->title)
                   : NULL;
    if (!is_possible)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "some runs have no %s; use `perfdata compare`, or %s", known->title,
                        measure == PERFDATA_MEASURE_MEMORY ? PD_HOW_TO_RECORD_MEMORY
                                                           : PD_HOW_TO_RECORD_WAITS);
    TRY(VEC_PUSH(&diff->comparisons, comparison));
    TRY(choose_runs(diff, VEC_LAST(&diff->comparisons)));
    return note_what_is_missing(diff, VEC_LAST(&diff->comparisons));
}

/* The exact time is that of all samples of a clock, and serves only if every run has it. */
static perfdata_error *add_sampled_events(struct survey *survey)
{
    perfdata_diff *diff = survey->diff;
    bool is_exact = !pd_filter_with(&diff->filter, PD_CHANGES_COST) && !diff->options.ignore &&
                    !diff->options.only && !find_obstacle(diff);
    for (int pass = 0; pass < 2; pass++) {
        VEC_FOREACH (run, &diff->runs) {
            if (!run->serves[PERFDATA_MEASURE_CPU])
                continue;
            TRY(pd_run_error(run, survey_events(survey, run, pass == 0)));
            is_exact &= run->measures.totals[PERFDATA_MEASURE_CPU] > 0;
        }
    }
    VEC_FOREACH (comparison, &diff->comparisons) {
        comparison->has_exact_total = is_exact && pd_is_clock(comparison->event.name);
        TRY(choose_runs(diff, comparison));
    }
    return NULL;
}

perfdata_error *pd_diff_survey(perfdata_diff *diff)
{
    AUTO(free_survey) struct survey survey = {.diff = diff};
    VEC_FOREACH (run, &diff->runs)
        TRY(pd_run_error(run, survey_run(&survey, run)));
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++) {
        VEC_FOREACH (run, &diff->runs)
            run->serves[measure] = serves(diff, run, measure);
        if (is_wanted(diff, measure))
            TRY(measure == PERFDATA_MEASURE_CPU ? add_sampled_events(&survey)
                                                : add_measure(diff, measure));
    }
    if (!diff->comparisons.count)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the runs have no sampled event; name one with --event");
    diff->without_callers = survey.with_callers && survey.with_callers < diff->runs.count;
    if (diff->without_callers)
        TRY(pd_diff_note(diff, "Only some runs have call stacks, so callers are left out of all."));
    else if (!diff->filter.no_infer &&
             (diff->filter.no_infer = PD_DIFFER_IN_INFERENCE(&diff->runs)))
        TRY(pd_diff_note(diff, PD_INFERENCE_NOTE));
    if (diff->processors.list.count < 2)
        return NULL;
    return pd_diff_note(diff, "The runs come from different processors: %s and %s.",
                        diff->processors.list.items[0], diff->processors.list.items[1]);
}
