#include "model/snapshot.h"

static perfdata_error *add_empty_items(struct pd_snapshot *snapshot)
{
    TRY(pd_profile_init(&snapshot->recording.profile));
    return VEC_PUSH(&snapshot->tasks, (struct pd_task){.pid = PD_UNKNOWN, .tid = PD_UNKNOWN});
}

perfdata_error *pd_snapshot_new(struct pd_snapshot **result)
{
    struct pd_snapshot *snapshot = calloc(1, sizeof *snapshot);
    TRY_ALLOC(snapshot);
    snapshot->users = 1;
    perfdata_error *error = add_empty_items(snapshot);
    if (error)
        pd_snapshot_release(snapshot);
    else
        *result = snapshot;
    return error;
}

const struct pd_snapshot *pd_snapshot_share(const struct pd_snapshot *snapshot)
{
    ((struct pd_snapshot *)snapshot)->users++;
    return snapshot;
}

void pd_snapshot_release(const struct pd_snapshot *shared)
{
    struct pd_snapshot *snapshot = (struct pd_snapshot *)shared;
    if (!snapshot || --snapshot->users)
        return;
    pd_recording_free(&snapshot->recording);
    VEC_FREE(&snapshot->tasks);
    pd_samples_free(&snapshot->samples);
    pd_samples_free(&snapshot->intervals);
    free(snapshot);
}

void pd_snapshot_cleanup(void *variable)
{
    const struct pd_snapshot *snapshot;
    memcpy(&snapshot, variable, sizeof(void *));
    pd_snapshot_release(snapshot);
}
