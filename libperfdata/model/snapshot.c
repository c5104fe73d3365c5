#include "model/snapshot.h"

#include "base/sort.h"

struct pd_value pd_column_value(const struct pd_column *column, uint64_t id)
{
    size_t up_to = VEC_COUNT_UP_TO(&column->entries, id);
    return up_to && column->entries.items[up_to - 1].id == id
               ? column->entries.items[up_to - 1].value
               : (struct pd_value){0};
}

void pd_columns_free(struct pd_column **first)
{
    for (struct pd_column *column; (column = *first); free(column)) {
        *first = column->next;
        VEC_FREE(&column->entries);
        pd_strings_free(&column->texts);
    }
}

static perfdata_error *add_empty_items(struct pd_snapshot *snapshot)
{
    TRY(pd_profile_init(&snapshot->recording.profile));
    TRY(VEC_EXTEND(&snapshot->lives, 1));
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
    VEC_FREE(&snapshot->lives);
    pd_samples_free(&snapshot->samples);
    pd_samples_free(&snapshot->intervals);
    pd_columns_free(&snapshot->columns);
    free(snapshot);
}

void pd_snapshot_cleanup(void *variable)
{
    const struct pd_snapshot *snapshot;
    memcpy(&snapshot, variable, sizeof(void *));
    pd_snapshot_release(snapshot);
}
