#include "store/load.h"

#include "store/read.h"

struct loader {
    struct pd_stored stored;
    struct pd_snapshot *snapshot;
    struct pd_stop stop;
    pd_bytes packed_profile;
};

static void free_loader(struct loader *loader)
{
    pd_snapshot_release(loader->snapshot);
    VEC_FREE(&loader->packed_profile);
}

static perfdata_error *start(struct loader *loader, perfdata_db *db, int64_t recording_id)
{
    TRY(pd_snapshot_new(&loader->snapshot));
    loader->stored = (struct pd_stored){.sql = db->sql, .recording = &loader->snapshot->recording};
    return pd_read_outline(&loader->stored, recording_id);
}

perfdata_error *pd_load_outline(perfdata_db *db, int64_t recording_id,
                                const struct pd_snapshot **snapshot)
{
    PD_TAKE_TURN(db);
    AUTO(free_loader) struct loader loader = {0};
    TRY(start(&loader, db, recording_id));
    *snapshot = TAKE(loader.snapshot);
    return NULL;
}

static perfdata_error *add_task(void *context, sqlite3_stmt *row)
{
    struct pd_snapshot *snapshot = context;
    struct pd_value pid, tid, comm, process_comm, cgroup;
    TRY(pd_sql_value(row, 6, &cgroup));
    TRY(pd_sql_value(row, 0, &pid));
    TRY(pd_sql_value(row, 1, &tid));
    TRY(pd_sql_value(row, 2, &comm));
    TRY(pd_sql_value(row, 3, &process_comm));
    struct pd_task task = {
        .pid = pid.type ? pd_integer_of(pid) : PD_UNKNOWN,
        .tid = tid.type ? pd_integer_of(tid) : PD_UNKNOWN,
        .thread = sqlite3_column_int64(row, 4),
        .process = sqlite3_column_int64(row, 5),
        .comm = pd_string_of(comm),
        .process_comm = pd_string_of(process_comm),
        .cgroup = pd_string_of(cgroup),
    };
    TRY(pd_strings_intern_valid(&snapshot->recording.texts, &task.comm));
    TRY(pd_strings_intern_valid(&snapshot->recording.texts, &task.process_comm));
    TRY(pd_strings_intern_valid(&snapshot->recording.texts, &task.cgroup));
    return VEC_PUSH(&snapshot->tasks, task);
}

static perfdata_error *load_tasks(struct loader *loader)
{
    struct pd_id_range ids = loader->stored.ids.in[PD_TASKS];
    TRY(pd_sql_each(
        loader->stored.sql, add_task, loader->snapshot,
        "SELECT t.pid, t.tid, t.comm, coalesce(p.comm, t.comm), t.thread_id, h.process_id, "
        "(SELECT path FROM _cgroups WHERE recording_id = %lld AND cgroup_id = t.cgroup_id) "
        "FROM _tasks t LEFT JOIN _threads h ON h.id = t.thread_id "
        "LEFT JOIN _threads p ON p.id = h.process_id "
        "WHERE t.id > %lld AND t.id <= %lld ORDER BY t.id",
        (long long)pd_recording_id(&loader->stored.ids), (long long)ids.base,
        (long long)ids.base + ids.count));
    if ((int64_t)loader->snapshot->tasks.count - 1 != ids.count)
        return pd_damaged("rows of %s are missing", "_tasks");
    return NULL;
}

static perfdata_error *append(pd_bytes *bytes, struct pd_value blob)
{
    if (blob.type != PD_BLOB || !blob.size)
        return pd_damaged("%s is empty", "a row of _packs");
    return pd_append_bytes(bytes, blob.bytes, blob.size);
}

static perfdata_error *add_pack(void *context, const struct pd_value *values)
{
    struct loader *loader = context;
    const struct pd_pack_row *row = (const void *)values;
    TRY(pd_stop_check(loader->stop));
    if (pd_integer_of(row->part) == PD_PACK_PROFILE)
        return append(&loader->packed_profile, row->bytes);
    struct pd_samples *samples = pd_integer_of(row->part) == PD_PACK_SAMPLES
                                     ? &loader->snapshot->samples
                                     : &loader->snapshot->intervals;
    TRY(VEC_PUSH(&samples->blocks,
                 (struct pd_sample_block){.earliest_ns = pd_integer_of(row->earliest_ns),
                                          .latest_ns = pd_integer_of(row->latest_ns)}));
    return append(&VEC_LAST(&samples->blocks)->bytes, row->bytes);
}

static bool can_hold(const struct pd_samples *samples, struct pd_id_range ids)
{
    return (int64_t)samples->blocks.count * PD_SAMPLES_IN_BLOCK >= ids.count;
}

static perfdata_error *unpack(struct loader *loader)
{
    struct pd_stored *stored = &loader->stored;
    AUTO(pd_name_ids_free) struct pd_name_ids names = {0};
    int64_t size = 0;
    TRY(pd_sql_integer(
        stored->sql, &size,
        "SELECT sum(length(bytes)) FROM _packs WHERE recording_id = %lld AND part = %d",
        (long long)pd_recording_id(&stored->ids), PD_PACK_PROFILE));
    TRY(VEC_RESERVE_LARGE(&loader->packed_profile, (size_t)size));
    TRY(pd_read_rows(stored->sql, PD_PACKS, &stored->ids, false, add_pack, loader));
    if (!can_hold(&loader->snapshot->samples, stored->ids.in[PD_SAMPLES]) ||
        !can_hold(&loader->snapshot->intervals, stored->ids.in[PD_INTERVALS]))
        return pd_damaged("rows of %s are missing", "_packs");
    TRY(pd_unpack_profile(&loader->packed_profile, &stored->recording->profile, &names));
    if ((int64_t)stored->recording->profile.stacks.count - 1 != stored->ids.in[PD_STACKS].count)
        return pd_damaged("rows of %s are missing", "_stacks");
    return pd_read_names(stored, &names);
}

/* A recording may hold switches and no sample. Its time then starts with the first interval. */
static void set_origins(struct pd_snapshot *snapshot, const struct pd_ids *ids)
{
    struct pd_value *start = &snapshot->recording.description.first_time_ns;
    if (!start->type && snapshot->intervals.blocks.count)
        *start = pd_integer(snapshot->intervals.blocks.items->earliest_ns);
    struct pd_sample_origin origin = {.recording_id = pd_recording_id(ids),
                                      .start_ns = pd_integer_of(*start)};
    origin.id_base = ids->in[PD_SAMPLES].base;
    VEC_FOREACH (block, &snapshot->samples.blocks)
        block->origin = origin;
    origin.id_base = ids->in[PD_INTERVALS].base;
    VEC_FOREACH (block, &snapshot->intervals.blocks)
        block->origin = origin;
    snapshot->stack_id_base = ids->in[PD_STACKS].base;
}

static perfdata_error *load(perfdata_db *db, int64_t recording_id, struct pd_stop stop,
                            const struct pd_snapshot **snapshot)
{
    PD_WATCH(db, stop);
    AUTO(free_loader) struct loader loader = {.stop = stop};
    TRY(start(&loader, db, recording_id));
    TRY(pd_read_identities(&loader.stored));
    TRY(load_tasks(&loader));
    TRY(unpack(&loader));
    set_origins(loader.snapshot, &loader.stored.ids);
    *snapshot = TAKE(loader.snapshot);
    return NULL;
}

perfdata_error *pd_load_snapshot(perfdata_db *db, int64_t recording_id, struct pd_stop stop,
                                 const struct pd_snapshot **snapshot)
{
    PD_TAKE_TURN(db);
    size_t place = 0;
    while (place + 1 < PD_RECENT_SNAPSHOTS && db->recent[place] &&
           db->recent[place]->recording.id != recording_id)
        place++;
    const struct pd_snapshot *found = db->recent[place];
    if (!found || found->recording.id != recording_id) {
        TRY(load(db, recording_id, stop, &found));
        pd_snapshot_release(db->recent[place]);
    }
    for (; place; place--)
        db->recent[place] = db->recent[place - 1];
    db->recent[0] = found;
    *snapshot = pd_snapshot_share(found);
    return NULL;
}
