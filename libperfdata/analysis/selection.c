#include "analysis/selection.h"

#include "analysis/matching.h"
#include "model/sum.h"

#include <stdio.h>

/* Adding up stored recordings, so that a function is one in the sum whatever each run calls it. */

static perfdata_error *add_run(struct pd_matcher *matcher, struct pd_matched_run run,
                               struct pd_sum *sum)
{
    const struct pd_profile *profile = &run.snapshot->recording.profile;
    AUTO_VEC pd_run_functions functions = {0};
    AUTO_FREE uint32_t *numbers = calloc(profile->functions.count, sizeof *numbers);
    TRY_ALLOC(numbers);
    TRY(pd_list_functions(profile, &functions));
    VEC_FOREACH (function, &functions) {
        const char *path = function->object->path;
        function->scope = path ? pd_hash_bytes(path, strlen(path)) : 0;
    }
    TRY(pd_match_run(matcher, run, &functions));
    for (size_t i = 0; i < functions.count; i++)
        numbers[i + 1] = functions.items[i].number;
    return pd_sum_add(sum, run.snapshot, numbers);
}

/* A clone or a tier keeps its own name, as it does in one recording, if that still leads to the
 * function's. */
static perfdata_error *rename_function(void *matcher, uint32_t number, struct pd_function *function)
{
    struct pd_function matched = pd_matched_names(matcher, number);
    if (pd_same_text(function->name, matched.name))
        return NULL;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct pd_spelling spelling = {.name = function->name ?: "",
                                   .short_name = function->short_name};
    struct pd_canonical own;
    TRY(pd_canonicalize(&arena, spelling, &own));
    if (!own.is_copy || !pd_same_text(own.name, matched.name)) {
        function->name = matched.name;
        function->short_name = matched.short_name;
    }
    return NULL;
}

/* The caller frees the sum, even on failure. */
static perfdata_error *sum_recordings(perfdata_db *db, const pd_recording_ids *ids,
                                      struct pd_stop stop, struct pd_sum *sum)
{
    AUTO(pd_matcher_free) struct pd_matcher matcher = {0};
    VEC_FOREACH (id, ids) {
        AUTO_SNAPSHOT const struct pd_snapshot *part = NULL;
        TRY(pd_stop_check(stop));
        TRY(pd_load_snapshot(db, *id, stop, &part));
        TRY(add_run(&matcher,
                    (struct pd_matched_run){.db = db, .id = *id, .snapshot = part, .stop = stop},
                    sum));
    }
    TRY(pd_settle_names(&matcher));
    return pd_sum_finish(sum, rename_function, &matcher);
}

static perfdata_error *sum_samples(perfdata_selection *selection, struct pd_cost *sum)
{
    enum { LOOKAHEAD = 8 };
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    selection->stack_costs.count = 0;
    TRY(pd_selection_load(selection));
    if (!pd_selection_is_filtered(selection)) { /* few pages of either then stay unused */
        size_t stacks = selection->profile->stacks.count;
        TRY(VEC_RESERVE_LARGE(&selection->cost_index, stacks));
        TRY(VEC_RESERVE_LARGE(&selection->stack_costs, MIN(selection->summary.samples, stacks)));
    }
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples) {
            struct pd_cost cost = pd_sample_cost(sample);
            if (VEC_LAST(&scan.samples) - sample >= 2L * LOOKAHEAD)
                pd_prefetch_stack_cost(&selection->stack_costs, &selection->cost_index,
                                       sample[LOOKAHEAD].stack, sample[2L * LOOKAHEAD].stack);
            TRY(pd_add_stack_cost(&selection->stack_costs, &selection->cost_index, sample->stack, 0,
                                  cost));
            pd_cost_add(sum, cost);
        }
    } while (scan.origin);
    return NULL;
}

static perfdata_error *sum_sorted_samples(perfdata_selection *selection, struct pd_cost *sum)
{
    TRY(pd_sorted_samples_sum(&selection->sorted, &selection->filter, selection->kept_tasks,
                              &selection->subtree, &selection->stack_costs));
    *sum = pd_cost_under(&selection->subtree, 0);
    selection->is_reached = true;
    return NULL;
}

perfdata_error *pd_selection_sum(perfdata_selection *selection)
{
    if (selection->is_summed)
        return NULL;
    struct pd_cost sum = {0};
    TRY((selection->sorted.entries ? sum_sorted_samples : sum_samples)(selection, &sum));
    selection->summary.samples = sum.samples;
    selection->summary.period = sum.period;
    /* What lies between the intervals of wall time is known only now. */
    selection->summary.event_samples = MAX(selection->summary.event_samples, sum.samples);
    selection->summary.event_period = MAX(selection->summary.event_period, sum.period);
    selection->is_summed = true;
    return NULL;
}

perfdata_error *pd_selection_reach(perfdata_selection *selection)
{
    TRY(pd_selection_sum(selection));
    if (selection->is_reached)
        return NULL;
    VEC_FREE(&selection->cost_index);
    if (selection->subtree.sums.count)
        pd_subtree_sum_again(&selection->subtree, &selection->stack_costs);
    else
        TRY(pd_subtree_build(&selection->subtree, selection->profile, &selection->stack_costs));
    selection->is_reached = true;
    return NULL;
}

bool pd_selection_is_filtered(const perfdata_selection *selection)
{
    return pd_filter_with(&selection->filter, PD_CHANGES_COST) || selection->choice.is_wall ||
           selection->choice.is_resident;
}

perfdata_error *pd_refuse_keys(const struct perfdata_filter *filter, const char *result)
{
    if (!filter->by && !filter->weight)
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "--%s does not apply to %s; leave it out",
                    filter->by ? "by" : "weight", result);
}

perfdata_error *pd_require_samples(const perfdata_selection *selection, const char *purpose)
{
    if (!selection->outline->recording.description.reduced.type)
        return NULL;
    if (pd_came_folded(&selection->outline->recording))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s needs single samples, and folded stacks have only their sums; give the "
                        "recording that they were made from",
                        purpose);
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s needs single samples, and a recording that was reduced has only their "
                    "sums; `perfdata list` shows which were",
                    purpose);
}

static perfdata_error *check_scope(const perfdata_selection *selection,
                                   const struct perfdata_filter *filter)
{
    if (filter->to_ns && filter->to_ns <= filter->from_ns)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the time range must end after it starts");
    const struct pd_filter_row *row = pd_filter_with(filter, PD_NEEDS_SAMPLES);
    char flag[32];
    snprintf(flag, sizeof flag, "--%s", row ? row->name : "");
    return row ? pd_require_samples(selection, flag) : NULL;
}

/* An interval is cut down to a time range, and a reduced sample stands for many, so neither is an
 * entry. */
static perfdata_error *sort_samples(perfdata_selection *selection)
{
    if (selection->sorted.entries || selection->choice.derived || selection->choice.is_resident ||
        selection->outline->recording.description.reduced.type ||
        VEC_LAST(&selection->subtree.sums)->samples > PD_MOST_SORTED_SAMPLES)
        return NULL;
    AUTO(pd_sorted_samples_free) struct pd_sorted_samples sorted = {0};
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    size_t entered = 0;
    TRY(pd_sorted_samples_open(&sorted, &selection->subtree));
    do {
        TRY(pd_scan_next(&scan));
        TRY(pd_sorted_samples_add(&sorted, &selection->subtree, scan.origin, &scan.samples));
        entered += scan.samples.count;
    } while (scan.origin);
    if (entered != sorted.count)
        return pd_damaged("%zu samples stand for %zu, though none were reduced", entered,
                          sorted.count);
    selection->sorted = sorted;
    sorted = (struct pd_sorted_samples){0};
    return NULL;
}

perfdata_error *pd_selection_narrow(perfdata_selection *selection,
                                    const struct perfdata_filter *scope)
{
    struct perfdata_filter *filter = &selection->filter;
    TRY(check_scope(selection, scope));
    if (selection->choice.is_resident) /* another peak has other stacks */
        pd_subtree_free(&selection->subtree);
    else if (!selection->subtree.sums.count)
        TRY(pd_selection_reach(selection));
    TRY(sort_samples(selection));
    selection->is_summed = selection->is_reached = false;
    pd_filter_share(filter, scope, PD_NARROWS);
    pd_selection_mark_tasks(selection);
    return NULL;
}

static perfdata_error *open_one(perfdata_selection *selection)
{
    selection->summary.recordings = 1;
    TRY(pd_load_outline(selection->db, selection->recordings.items[0], &selection->outline));
    return pd_choose_events(&selection->choice, &selection->outline->recording,
                            &selection->summary);
}

static perfdata_error *open_sum(perfdata_selection *selection)
{
    AUTO(pd_sum_free) struct pd_sum sum = {0};
    TRY(sum_recordings(selection->db, &selection->recordings, selection->stop, &sum));
    selection->outline = TAKE(sum.snapshot);
    TRY(pd_choose_events(&selection->choice, &selection->outline->recording, &selection->summary));
    for (size_t i = 0; i < sum.recordings_with.count; i++)
        if (selection->choice.events.items[i].chosen)
            selection->summary.recordings =
                MAX(selection->summary.recordings, sum.recordings_with.items[i]);
    return NULL;
}

/* An `only_id` that is not 0 takes the place of the filter's choice. */
static perfdata_error *choose_recordings(perfdata_selection *selection, int64_t only_id,
                                         size_t *allowed)
{
    pd_recording_ids *ids = &selection->recordings;
    struct pd_choice choice = {.name = selection->filter.recording, .tags = selection->filter.tags};
    TRY(only_id ? VEC_PUSH(ids, only_id) : pd_db_find_recordings(selection->db, choice, ids));
    if (!(*allowed = ids->count))
        return pd_nothing_chosen(choice);
    if (!selection->filter.sum) {
        ids->items[0] = *VEC_LAST(ids);
        ids->count = 1;
    }
    return NULL;
}

static perfdata_error *start(perfdata_selection *selection, int64_t only_id,
                             const struct perfdata_filter *given)
{
    struct perfdata_filter *filter = &selection->filter;
    struct perfdata_summary *summary = &selection->summary;
    size_t allowed = 0;
    TRY(pd_copy_options(filter, sizeof *filter, given));
    if ((unsigned)filter->merge > PERFDATA_MERGE_INSTANCES)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%d is not a way to merge functions",
                        filter->merge);
    selection->stop = (struct pd_stop){.wanted = filter->stop, .context = filter->stop_context};
    selection->choice.wanted = filter->event;
    selection->choice.needs_no_frees = only_id;
    TRY(choose_recordings(selection, only_id, &allowed));
    TRY(selection->recordings.count > 1 ? open_sum(selection) : open_one(selection));
    summary->recording_id = selection->outline->recording.id;
    summary->label = pd_string_of(selection->outline->recording.description.label);
    summary->other_recordings = allowed - summary->recordings;
    summary->samples = summary->event_samples;
    summary->period = summary->event_period;
    summary->better_event = filter->event ? NULL : pd_better_event(&selection->choice);
    TRY(check_scope(selection, filter));
    if (selection->choice.is_wall)
        TRY(pd_require_samples(selection,
                               selection->choice.is_elapsed ? "elapsed time" : "wall time"));
    if (selection->choice.is_resident)
        TRY(pd_require_samples(selection, "resident memory"));
    filter->end_at_waiter = filter->end_at_waiter && pd_can_end_at_waiter(selection);
    if (pd_filter_with(filter, PD_HAS_PATTERN))
        TRY(pd_selection_load(selection));
    return pd_selection_is_filtered(selection) ? pd_selection_sum(selection) : NULL;
}

perfdata_error *pd_select_recording(perfdata_db *db, int64_t recording_id,
                                    const struct perfdata_filter *filter,
                                    perfdata_selection **result)
{
    perfdata_selection *selection = calloc(1, sizeof *selection);
    TRY_ALLOC(selection);
    selection->db = db;
    selection->keys =
        (struct pd_by_keys){.edited = &selection->transformed.edited, .names_rows = recording_id};
    perfdata_error *error = start(selection, recording_id, filter);
    if (error)
        perfdata_selection_free(selection);
    else
        *result = selection;
    return error;
}

perfdata_error *perfdata_select(perfdata_db *db, const struct perfdata_filter *filter,
                                perfdata_selection **result)
{
    return pd_select_recording(db, 0, filter, result);
}

const struct perfdata_summary *perfdata_selection_summary(const perfdata_selection *selection)
{
    return &selection->summary;
}

void perfdata_selection_free(perfdata_selection *selection)
{
    if (!selection)
        return;
    pd_selection_unload(selection);
    pd_snapshot_release(selection->outline);
    pd_event_choice_free(&selection->choice);
    VEC_FREE(&selection->recordings);
    VEC_FREE(&selection->stack_costs);
    VEC_FREE(&selection->cost_index);
    pd_subtree_free(&selection->subtree);
    pd_sorted_samples_free(&selection->sorted);
    free(selection);
}
