#include "store/read/questions.h"

#include <stdio.h>

/* The text lasts only as long as the row. */
static perfdata_error *valid_column(sqlite3_stmt *row, int column, struct pd_arena *arena,
                                    const char **text)
{
    struct pd_value value;
    TRY(pd_sql_value(row, column, &value));
    if ((*text = pd_string_of(value)) && !pd_is_valid_text(*text))
        TRY_ALLOC(*text = pd_valid_text(arena, *text, strlen(*text)));
    return NULL;
}

static perfdata_error *copy_column(sqlite3_stmt *row, int column, struct pd_arena *arena,
                                   const char **text)
{
    TRY(valid_column(row, column, arena, text));
    return pd_copy_text(arena, *text, text);
}

/* In a turn. Questions come a recording at a time. */
static perfdata_error *ids_of(perfdata_db *db, int64_t recording_id, struct pd_ids *ids)
{
    if (db->last_ids.in[PD_RECORDINGS].count && pd_recording_id(&db->last_ids) == recording_id) {
        *ids = db->last_ids;
        return NULL;
    }
    TRY(pd_read_ids(db->sql, recording_id, ids));
    db->last_ids = *ids;
    return NULL;
}

struct total_reader {
    struct pd_id_range events;
    pd_stored_total_fn *visit;
    void *context;
};

static perfdata_error *read_total(void *context, sqlite3_stmt *row)
{
    const struct total_reader *reader = context;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct pd_stored_total total = {
        .event = sqlite3_column_int64(row, 0) - reader->events.base,
        .function_id = sqlite3_column_int64(row, 1),
        .cost.self = {.samples = sqlite3_column_int64(row, 2),
                      .period = sqlite3_column_int64(row, 3)},
        .cost.total = {.samples = sqlite3_column_int64(row, 4),
                       .period = sqlite3_column_int64(row, 5)},
    };
    if (sqlite3_column_type(row, 6) == SQLITE_NULL)
        return pd_damaged("name %lld does not exist", (long long)total.function_id);
    TRY(valid_column(row, 7, &arena, &total.name));
    TRY(valid_column(row, 8, &arena, &total.object));
    TRY(valid_column(row, 9, &arena, &total.short_name));
    return reader->visit(reader->context, &total);
}

perfdata_error *pd_stored_totals(perfdata_db *db, int64_t recording_id, pd_stored_total_fn *visit,
                                 void *context)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    TRY(ids_of(db, recording_id, &ids));
    struct total_reader reader = {.events = ids.in[PD_EVENTS], .visit = visit, .context = context};
    return pd_sql_each(
        db->sql, read_total, &reader,
        "SELECT event_id, function_id, self_samples, self_period, total_samples, total_period, "
        "id, name, object, short_name FROM _totals LEFT JOIN _functions ON id = function_id "
        "WHERE %s ORDER BY event_id",
        pd_owned_by(PD_TOTALS, &ids).text);
}

static perfdata_error *add_id(void *ids, sqlite3_stmt *row)
{
    return VEC_PUSH((pd_sample_ids *)ids, sqlite3_column_int64(row, 0));
}

perfdata_error *pd_samples_where(perfdata_db *db, int64_t recording_id, bool of_intervals,
                                 const char *condition, struct pd_stop stop, pd_sample_ids *ids)
{
    PD_TAKE_TURN(db);
    PD_WATCH(db, stop);
    /* The line ends after the condition, which may end in a comment. */
    return pd_sql_each(db->sql, add_id, ids,
                       "SELECT * FROM (SELECT id FROM %s WHERE recording_id = %lld AND (%s\n))",
                       of_intervals ? "off_cpu" : "samples", (long long)recording_id, condition);
}

struct text_reader {
    struct pd_arena *arena;
    VEC(const char *) texts;
};

static perfdata_error *add_text(void *context, sqlite3_stmt *row)
{
    struct text_reader *reader = context;
    const char *text;
    TRY(copy_column(row, 0, reader->arena, &text));
    return text ? VEC_PUSH(&reader->texts, text) : NULL;
}

static void free_text_reader(struct text_reader *reader)
{
    VEC_FREE(&reader->texts);
}

static perfdata_error *finish_list(struct text_reader *reader, const char *const **list)
{
    TRY(VEC_PUSH(&reader->texts, NULL));
    *list = pd_arena_copy(reader->arena, reader->texts.items, reader->texts.count * sizeof(char *));
    return *list ? NULL : pd_no_memory();
}

perfdata_error *pd_load_tags(perfdata_db *db, int64_t recording_id, struct pd_arena *arena,
                             const char *const **tags)
{
    PD_TAKE_TURN(db);
    AUTO(free_text_reader) struct text_reader reader = {.arena = arena};
    TRY(pd_sql_each(db->sql, add_text, &reader,
                    "SELECT key || '=' || value FROM _tags WHERE recording_id = %lld ORDER BY key",
                    (long long)recording_id));
    return finish_list(&reader, tags);
}

perfdata_error *pd_load_field_names(perfdata_db *db, int64_t recording_id, const char *event,
                                    struct pd_arena *arena, const char *const **names)
{
    PD_TAKE_TURN(db);
    AUTO(free_text_reader) struct text_reader reader = {.arena = arena};
    TRY(pd_sql_each(
        db->sql, add_text, &reader,
        "SELECT key FROM json_each((SELECT fields FROM samples WHERE recording_id = %lld "
        "AND event = %Q LIMIT 1))",
        (long long)recording_id, event));
    return finish_list(&reader, names);
}

perfdata_error *pd_is_exact(perfdata_db *db, int64_t recording_id, const char *event,
                            bool *is_exact)
{
    PD_TAKE_TURN(db);
    int64_t exact = 0;
    TRY(pd_sql_integer(db->sql, &exact,
                       "SELECT exact FROM events WHERE recording_id = %lld AND name = %Q",
                       (long long)recording_id, event));
    *is_exact = exact;
    return NULL;
}

struct operand_reader {
    perfdata_error *(*visit)(void *context, uint64_t distance, const char *operand);
    void *context;
};

static perfdata_error *read_operand(void *context, sqlite3_stmt *row)
{
    const struct operand_reader *reader = context;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *operand;
    TRY(copy_column(row, 1, &arena, &operand));
    return operand ? reader->visit(reader->context, sqlite3_column_int64(row, 0), operand) : NULL;
}

perfdata_error *pd_visit_operands(
    perfdata_db *db, int64_t recording_id, uint32_t object, uint64_t offset, uint64_t size,
    perfdata_error *(*visit)(void *context, uint64_t distance, const char *operand), void *context)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    TRY(ids_of(db, recording_id, &ids));
    return pd_sql_each(
        db->sql, read_operand, &(struct operand_reader){visit, context},
        "SELECT offset - %lld, operand FROM _operands WHERE object_id = %lld AND exact "
        "AND offset BETWEEN %lld AND %lld",
        (long long)offset, (long long)ids.in[PD_OBJECTS].base + object, (long long)offset,
        (long long)(offset + size - 1));
}

perfdata_error *pd_has_callers(perfdata_db *db, int64_t recording_id, bool *found)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    int64_t any = 0;
    TRY(ids_of(db, recording_id, &ids));
    TRY(pd_sql_integer(db->sql, &any, "SELECT 1 FROM _stacks WHERE %s AND parent_id LIMIT 1",
                       pd_owned_by(PD_STACKS, &ids).text));
    *found = any;
    return NULL;
}

perfdata_error *pd_fields_open(struct pd_fields *fields, perfdata_db *db)
{
    PD_TAKE_TURN(db);
    int64_t any = 0;
    fields->db = db;
    TRY(pd_sql_integer(db->sql, &any, "SELECT EXISTS (SELECT 1 FROM _fields)"));
    if (!any)
        return NULL;
    return pd_sql_prepare(db->sql, &fields->lookup,
                          "SELECT " PD_FIELDS_OF_T " FROM _fields t WHERE sample_id = ?");
}

perfdata_error *pd_fields_of(struct pd_fields *fields, int64_t sample_id, const char **text)
{
    *text = NULL;
    if (!fields->lookup)
        return NULL;
    PD_LOCK(fields->db);
    pd_arena_free(&fields->last);
    sqlite3_bind_int64(fields->lookup, 1, sample_id);
    perfdata_error *error = sqlite3_step(fields->lookup) == SQLITE_ROW
                                ? copy_column(fields->lookup, 0, &fields->last, text)
                                : NULL;
    return pd_first_error(error,
                          sqlite3_reset(fields->lookup) ? pd_sql_error(fields->db->sql) : NULL);
}

void pd_fields_close(struct pd_fields *fields)
{
    if (!fields->lookup)
        return;
    PD_LOCK(fields->db);
    sqlite3_finalize(fields->lookup);
    pd_arena_free(&fields->last);
}

static perfdata_error *add_range(void *ranges, const struct pd_value *values)
{
    const struct pd_code_row *row = (const void *)values;
    return VEC_PUSH((pd_stored_ranges *)ranges,
                    (struct pd_stored_range){.offset = pd_integer_of(row->offset),
                                             .size = pd_integer_of(row->size),
                                             .address = pd_integer_of(row->address),
                                             .object = pd_integer_of(row->object),
                                             .placement = pd_integer_of(row->placement),
                                             .content_id = pd_integer_of(row->excerpt),
                                             .fingerprint = pd_integer_of(row->fingerprint)});
}

static perfdata_error *visit_table(perfdata_db *db, int64_t recording_id, enum pd_table table,
                                   pd_row_fn *visit, void *context)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    TRY(ids_of(db, recording_id, &ids));
    return pd_read_rows_again(db->sql, pd_kept_readers(db), table, &ids, visit, context);
}

perfdata_error *pd_visit_rows(perfdata_db *db, int64_t recording_id, enum pd_row_kind kind,
                              pd_row_fn *visit, void *context)
{
    return visit_table(db, recording_id, pd_row_tables[kind], visit, context);
}

perfdata_error *pd_visit_overlaps(perfdata_db *db, int64_t recording_id, pd_row_fn *visit,
                                  void *context)
{
    return visit_table(db, recording_id, PD_OVERLAPS, visit, context);
}

perfdata_error *pd_load_ranges(perfdata_db *db, int64_t recording_id, pd_stored_ranges *ranges)
{
    return pd_visit_rows(db, recording_id, PD_ROW_CODE, add_range, ranges);
}

static perfdata_error *keep_bytes(void *packed, sqlite3_stmt *row)
{
    struct pd_value bytes;
    TRY(pd_sql_value(row, 0, &bytes));
    return bytes.type == PD_BLOB ? pd_append_bytes(packed, bytes.bytes, bytes.size) : NULL;
}

perfdata_error *pd_load_content(perfdata_db *db, int64_t content_id, pd_bytes *packed)
{
    PD_TAKE_TURN(db);
    packed->count = 0;
    TRY(pd_sql_each(db->sql, keep_bytes, packed, "SELECT bytes FROM _contents WHERE id = %lld",
                    (long long)content_id));
    return packed->count ? NULL : pd_damaged("rows of %s are missing", "_contents");
}

static perfdata_error *keep_source(void *context, sqlite3_stmt *row)
{
    struct pd_stored_source *source = context;
    struct pd_value checksum;
    TRY(pd_sql_value(row, 0, &checksum));
    snprintf(source->checksum, sizeof source->checksum, "%s", pd_string_of(checksum) ?: "");
    source->built_ns = sqlite3_column_int64(row, 1);
    source->written_ns = sqlite3_column_int64(row, 2);
    source->content_id = sqlite3_column_int64(row, 3);
    return NULL;
}

perfdata_error *pd_load_source(perfdata_db *db, int64_t recording_id, const char *path,
                               struct pd_stored_source *source)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    *source = (struct pd_stored_source){0};
    TRY(ids_of(db, recording_id, &ids));
    return pd_sql_each(db->sql, keep_source, source,
                       "SELECT checksum, built_ns, written_ns, content_id FROM _sources WHERE %s "
                       "AND (SELECT path FROM _paths WHERE id = path_id) = %Q "
                       "ORDER BY content_id IS NULL, built_ns DESC LIMIT 1",
                       pd_owned_by(PD_SOURCES, &ids).text, path);
}

struct branch_reader {
    pd_branch_fn *visit;
    void *context;
};

static perfdata_error *read_branch(void *context, const struct pd_value *values)
{
    const struct branch_reader *reader = context;
    const struct pd_branch_row *row = (const void *)values;
    return reader->visit(reader->context,
                         &(struct pd_stored_branch){.sample = pd_integer_of(row->sample),
                                                    .from_frame = pd_integer_of(row->from_frame),
                                                    .mispredicted = row->mispredicted});
}

perfdata_error *pd_visit_branches(perfdata_db *db, int64_t recording_id, pd_branch_fn *visit,
                                  void *context)
{
    return pd_visit_rows(db, recording_id, PD_ROW_BRANCH, read_branch,
                         &(struct branch_reader){.visit = visit, .context = context});
}

perfdata_error *pd_has_rows(perfdata_db *db, int64_t recording_id, enum pd_row_kind kind,
                            bool *found)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    int64_t row = 0;
    TRY(ids_of(db, recording_id, &ids));
    TRY(pd_sql_integer(db->sql, &row, "SELECT 1 FROM %s WHERE %s LIMIT 1",
                       pd_tables[pd_row_tables[kind]].name,
                       pd_owned_by(pd_row_tables[kind], &ids).text));
    *found = row;
    return NULL;
}
