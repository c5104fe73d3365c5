#include "store/read/load.h"

#include "base/sort.h"
#include "store/read/tasks.h"

#include <stdio.h>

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
    loader->stored = (struct pd_stored){
        .sql = db->sql, .recording = &loader->snapshot->recording, .readers = pd_kept_readers(db)};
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
    TRY(pd_read_tasks(&loader.stored, loader.snapshot));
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

/* A sum has its own numbers for objects, and one object for each path and build. */
static uint64_t symbol_id(const char *path, const char *build_id, uint64_t offset)
{
    uint64_t object = pd_hash_pair(path ? pd_hash_bytes(path, strlen(path)) : 0,
                                   build_id ? pd_hash_bytes(build_id, strlen(build_id)) : 0);
    return pd_hash_pair(object, offset);
}

/* A row is a value and a sample's id; or a value, and an offset in an object and a build. */
static perfdata_error *add_entry(struct pd_column *column, sqlite3_stmt *row)
{
    struct pd_column_entry entry = {.id = sqlite3_column_int64(row, 1)};
    TRY(pd_sql_value(row, 0, &entry.value));
    if (sqlite3_column_count(row) > 2)
        entry.id = symbol_id(pd_sql_text(row, 2), pd_sql_text(row, 3), entry.id);
    if (entry.value.type == PD_TEXT)
        TRY(pd_strings_intern_valid(&column->texts, &entry.value.text));
    return entry.value.type && entry.value.type != PD_BLOB ? VEC_PUSH(&column->entries, entry)
                                                           : NULL;
}

static perfdata_error *fill(const struct pd_column_source *source, const char *query,
                            const char *parameter, struct pd_column *column)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    PD_WATCH(source->db, source->stop);
    TRY(pd_sql_prepare(source->db->sql, &statement, "%s", query));
    sqlite3_bind_text(statement, 2, parameter, -1, SQLITE_STATIC);
    VEC_FOREACH (id, source->recordings) {
        sqlite3_bind_int64(statement, 1, *id);
        while (sqlite3_step(statement) == SQLITE_ROW)
            TRY(add_entry(column, statement));
        if (sqlite3_reset(statement))
            return pd_sql_error(source->db->sql);
    }
    return VEC_SORT(&column->entries);
}

/* The handle's lock also guards the list of columns, which is all of a snapshot that grows. */
static perfdata_error *load_column(const struct pd_column_source *source, const char *query,
                                   const char *parameter, const struct pd_column **result)
{
    PD_TAKE_TURN(source->db);
    struct pd_column **columns = &((struct pd_snapshot *)source->snapshot)->columns;
    uint64_t hash = pd_hash_pair(pd_hash_bytes(query, strlen(query)),
                                 pd_hash_bytes(parameter, strlen(parameter)));
    for (*result = *columns; *result; *result = (*result)->next)
        if ((*result)->hash == hash)
            return NULL;
    AUTO(pd_columns_free) struct pd_column *column = calloc(1, sizeof *column);
    TRY_ALLOC(column);
    TRY(fill(source, query, parameter, column));
    column->hash = hash;
    column->next = *columns;
    *result = *columns = TAKE(column);
    return NULL;
}

perfdata_error *pd_load_column(const struct pd_column_source *source, const char *expression,
                               const char *parameter, const struct pd_column **column)
{
    char query[512];
    snprintf(query, sizeof query, "SELECT %s, id FROM samples WHERE recording_id = ?1", expression);
    return load_column(source, query, parameter, column);
}

#define OF_MEMBERS(column)                                                                         \
    "SELECT " column ", sample_id FROM sample_members WHERE recording_id = ?1 "                    \
    "AND EXISTS (SELECT 1 FROM _operands)"

perfdata_error *pd_load_members(const struct pd_column_source *source,
                                const struct pd_column **members, const struct pd_column **types)
{
    TRY(load_column(source, OF_MEMBERS("nullif(member, '[unknown]')"), "", members));
    return load_column(source, OF_MEMBERS("type"), "", types);
}

perfdata_error *pd_load_symbols(const struct pd_column_source *source,
                                const struct pd_column **column)
{
    return load_column(
        source,
        "SELECT name, offset, path, build_id FROM _objects JOIN _symbols ON object_id = id "
        "WHERE recording_id = ?1",
        "", column);
}

const char *pd_symbol_of(const struct pd_column *symbols, const struct pd_profile *profile,
                         const struct pd_frame *frame)
{
    const struct pd_object *object = pd_object_of(profile, frame->object);
    return pd_string_of(pd_column_value(symbols, symbol_id(object->path, object->files.build_id,
                                                           frame->offset - frame->symbol_offset)));
}
