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
    pd_transformed_free(&selection->transformed);
    free(TAKE(selection->kept_tasks));
    VEC_FREE(&selection->kept_ids[false]);
    VEC_FREE(&selection->kept_ids[true]);
    pd_wait_stacks_free(&selection->wait_stacks);
    pd_snapshot_release(TAKE(selection->snapshot));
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
    selection->profile = &selection->transformed.draft.profile;
    selection->summary.advice = selection->transformed.advice;
    return NULL;
}
