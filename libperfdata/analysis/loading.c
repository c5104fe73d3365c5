/* Loading a selection: its snapshot, its transforms, and what its filter keeps. */
#include "analysis/selection.h"

#include "base/sort.h"
#include "store/load.h"

void pd_selection_mark_tasks(perfdata_selection *selection)
{
    const struct pd_snapshot *snapshot = selection->snapshot;
    for (size_t i = 0; i < snapshot->tasks.count; i++)
        selection->kept_tasks[i] = pd_is_chosen_task(&selection->filter, &snapshot->tasks.items[i]);
}

static perfdata_error *find_kept_ids(perfdata_selection *selection, bool of_intervals)
{
    VEC_FOREACH (id, &selection->recordings)
        TRY(pd_samples_where(selection->db, *id, of_intervals, selection->filter.where,
                             selection->stop, &selection->kept_ids[of_intervals]));
    return VEC_SORT(&selection->kept_ids[of_intervals]);
}

void pd_selection_unload(perfdata_selection *selection)
{
    pd_by_keys_free(&selection->keys);
    pd_transformed_free(&selection->transformed);
    free(TAKE(selection->kept_tasks));
    VEC_FREE(&selection->kept_ids[false]);
    VEC_FREE(&selection->kept_ids[true]);
    pd_wait_stacks_free(&selection->wait_stacks);
    pd_snapshot_release(TAKE(selection->snapshot));
}

static bool add_weight(void *context, struct pd_key_input *input)
{
    perfdata_selection *selection = context;
    selection->summary.event_period += pd_weight_of(&selection->keys.weight, input);
    return true;
}

/* All stacks are made now, so that the profile stays as it is from here on. */
static perfdata_error *apply_keys(perfdata_selection *selection)
{
    struct pd_key_source source = pd_key_source_of(selection, &selection->transformed.draft.arena);
    struct perfdata_summary *summary = &selection->summary;
    TRY(pd_by_keys_open(&selection->keys, &source, &selection->filter));
    if ((summary->weight = selection->filter.weight)) {
        summary->unit = "count";
        summary->event_period = 0;
        TRY(pd_visit_event(&source, add_weight, selection));
    }
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    do
        TRY(selection->filter.by ? pd_scan_block(&scan) : NULL);
    while (scan.origin);
    return NULL;
}

perfdata_error *pd_selection_load(perfdata_selection *selection)
{
    if (selection->profile)
        return NULL;
    pd_selection_unload(selection); /* what a failure left */
    if (selection->recordings.count > 1)
        selection->snapshot = pd_snapshot_share(selection->outline);
    else
        TRY(pd_load_snapshot(selection->db, selection->recordings.items[0], selection->stop,
                             &selection->snapshot));
    if (selection->snapshot->recording.events.count != selection->choice.events.count)
        return pd_damaged("the events of recording %lld have changed",
                          (long long)selection->summary.recording_id);
    TRY(pd_transform(&selection->snapshot->recording.profile, &selection->filter,
                     &selection->transformed));
    TRY_ALLOC(selection->kept_tasks = calloc(selection->snapshot->tasks.count, sizeof(bool)));
    pd_selection_mark_tasks(selection);
    if (selection->filter.where)
        TRY(find_kept_ids(selection, selection->choice.derived));
    if (selection->filter.where && selection->choice.running_ns)
        TRY(find_kept_ids(selection, false));
    if (selection->choice.is_wall || selection->filter.end_at_waiter)
        TRY(pd_make_wait_stacks(&selection->transformed.draft, selection->snapshot,
                                selection->filter.end_at_waiter, selection->choice.is_wall,
                                &selection->wait_stacks));
    TRY(apply_keys(selection));
    selection->profile = &selection->transformed.draft.profile;
    selection->summary.advice = selection->transformed.advice;
    return NULL;
}

perfdata_error *pd_scan_next(struct pd_scan *scan)
{
    scan->samples.count = 0;
    scan->origin = NULL;
    TRY(pd_selection_load(scan->selection));
    return pd_scan_block(scan);
}
