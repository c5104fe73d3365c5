#include "store/questions.h"

#include "store/tables.h"

static perfdata_error *valid_column(sqlite3_stmt *row, int column, struct pd_arena *arena,
                                    const char **text)
{
    struct pd_value value;
    TRY(pd_sql_value(row, column, &value));
    if ((*text = pd_string_of(value)))
        TRY_ALLOC(*text = pd_valid_text(arena, *text, strlen(*text)));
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
    TRY(pd_read_ids(db->sql, recording_id, &ids));
    struct total_reader reader = {.events = ids.in[PD_EVENTS], .visit = visit, .context = context};
    return pd_sql_each(
        db->sql, read_total, &reader,
        "SELECT event_id, function_id, self_samples, self_period, total_samples, total_period, "
        "(SELECT id FROM _functions WHERE id = function_id), "
        "(SELECT name FROM _functions WHERE id = function_id), "
        "(SELECT object FROM _functions WHERE id = function_id), "
        "(SELECT short_name FROM _functions WHERE id = function_id) FROM _totals WHERE %s",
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
    TRY(valid_column(row, 0, reader->arena, &text));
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

perfdata_error *pd_has_callers(perfdata_db *db, int64_t recording_id, bool *found)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    int64_t any = 0;
    TRY(pd_read_ids(db->sql, recording_id, &ids));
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
                          "SELECT fields FROM _fields WHERE sample_id = ?");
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
                                ? valid_column(fields->lookup, 0, &fields->last, text)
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
