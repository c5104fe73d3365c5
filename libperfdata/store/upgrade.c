/* format1.sql shows the old tables in their new shape. Each of its views is copied aside, and then
 * into a new table of its name. The big tables, of samples and stacks, are not touched. */
#include "store/upgrade.h"

#include "base/embed.h"
#include "model/event_names.h"
#include "names/pieces.h"
#include "store/rewrite.h"
#include "store/schema/choice.h"
#include "store/schema/schema.h"

#include <sys/stat.h>

EMBED_TEXT(pd_format1_sql, "store/schema/format1.sql");

/* An SQL function that makes one name from another. */
static const struct renaming {
    const char *name;
    const char *(*rename)(struct pd_arena *arena, const char *name);
} renamings[] = {{"_plain_event", pd_event_plain_name}, {"_short_name", pd_short_name}};

static void apply_renaming(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const struct renaming *renaming = sqlite3_user_data(context);
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    const char *result = name ? renaming->rename(&arena, name) : NULL;
    if (!result && sqlite3_value_type(arguments[0]) != SQLITE_NULL)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, result, -1, SQLITE_TRANSIENT); // NOLINT(*-int-to-ptr)
}

static perfdata_error *copy_in_new_shape(sqlite3 *sql, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(renamings); i++)
        if (sqlite3_create_function(sql, renamings[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                    (void *)&renamings[i], apply_renaming, NULL, NULL))
            return pd_sql_error(sql);
    struct stat file = {0};
    stat(path, &file);
    TRY(pd_sql_run(sql,
                   "CREATE TEMP VIEW _file AS SELECT nullif(%lld, 0) * 1000000000 AS written_ns",
                   (long long)file.st_mtime));
    STATEMENTS_FOREACH (view, pd_format1_sql) {
        const char *query = strstr(view.text, " AS");
        TRY(pd_sql_run(sql, "CREATE TEMP TABLE _new%s%.*s", view.name,
                       view.length - (int)(query - view.text), query));
    }
    return pd_sql_run(sql, "DROP VIEW temp._file");
}

static perfdata_error *keep_statement(void *statements, sqlite3_stmt *row)
{
    uint32_t number;
    return pd_strings_add(statements, pd_sql_text(row, 0), &number);
}

/* Adds the user's indexes and triggers on the table to `extras`, since they go with it. */
static perfdata_error *drop_old_table(sqlite3 *sql, const struct pd_statement *view,
                                      struct pd_strings *extras)
{
    if (!pd_is_table_of_format_1(view->name))
        return NULL;
    TRY(pd_sql_each(sql, keep_statement, extras,
                    "SELECT sql FROM main.sqlite_schema WHERE tbl_name = %Q COLLATE NOCASE "
                    "AND type IN ('index', 'trigger')",
                    view->name));
    return pd_sql_run(sql, "DROP TABLE main.%s", view->name);
}

/* Only the first statement of the text is run, as only that was when SQLite read the schema. One
 * that names a column which is gone cannot be kept. */
static perfdata_error *restore(sqlite3 *sql, const char *text)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(sql, text, -1, &statement, NULL);
    if (status == SQLITE_ERROR)
        return NULL;
    return status || sqlite3_step(statement) != SQLITE_DONE ? pd_sql_error(sql) : NULL;
}

static perfdata_error *reshape_tables(sqlite3 *sql, const char *path)
{
    AUTO(pd_strings_free) struct pd_strings extras = {0};
    TRY(copy_in_new_shape(sql, path));
    STATEMENTS_FOREACH (view, pd_format1_sql)
        TRY(drop_old_table(sql, &view, &extras));
    TRY(pd_schema_complete(sql));
    STATEMENTS_FOREACH (view, pd_format1_sql)
        TRY(pd_sql_run(sql, "INSERT INTO main.%s SELECT * FROM temp._new%s; DROP TABLE temp._new%s",
                       view.name, view.name, view.name));
    VEC_FOREACH (text, &extras.list)
        TRY(restore(sql, *text));
    return pd_sql_run(sql, "DELETE FROM main._ranges WHERE name IN ('_paths', '_functions')");
}

static perfdata_error *index_recording(struct pd_store *store, int64_t id)
{
    AUTO(pd_saver_free) struct pd_saver saver = {0};
    TRY(pd_rewrite_open(&saver, store, id));
    return pd_rewrite_names(&saver);
}

/* Writing the names again also makes the recordings share them. */
static perfdata_error *index_recordings(sqlite3 *sql, struct pd_progress_hook hook)
{
    AUTO(pd_store_close) struct pd_store store = {0};
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_store_open(&store, sql, (struct pd_writer_options){0}));
    TRY(pd_find_recordings(sql, (struct pd_choice){0}, &ids));
    VEC_FOREACH (id, &ids) {
        TRY(hook.call ? hook.call(hook.context) : NULL);
        TRY(index_recording(&store, *id));
    }
    TRY(pd_store_flush(&store));
    return pd_dictionary_sweep(sql);
}

perfdata_error *pd_upgrade(sqlite3 *sql, const char *path, struct pd_progress_hook hook)
{
    int format = 0;
    TRY(pd_schema_check(sql, path, &format));
    if (format == 1) {
        TRY(reshape_tables(sql, path));
        TRY(index_recordings(sql, hook));
    } else {
        TRY(pd_schema_complete(sql));
    }
    if (format < 3) /* only the name tells that an event of the hardware was precise */
        TRY(pd_sql_run(sql, "INSERT INTO main._exact_events SELECT id FROM main._events WHERE type "
                            "<> 1 AND (name GLOB '*[:/]*pp*' OR name GLOB '*[:/]*P' OR name GLOB "
                            "'ibs_op*')"));
    return pd_views_store(sql);
}

static perfdata_error *copy_and_upgrade(sqlite3 *original, sqlite3 **copy, const char *path,
                                        struct pd_progress_hook hook)
{
    TRY(pd_open_guarded("", NULL, copy));
    sqlite3_backup *backup = sqlite3_backup_init(*copy, "main", original, "main");
    int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    if (sqlite3_backup_finish(backup) || status != SQLITE_DONE)
        return pd_sql_error(*copy);
    TRY(pd_sql_run(*copy, "PRAGMA secure_delete = OFF; BEGIN"));
    TRY(pd_upgrade(*copy, path, hook));
    return pd_sql_run(*copy, "COMMIT");
}

perfdata_error *pd_upgraded_copy(sqlite3 *original, const char *path, struct pd_progress_hook hook,
                                 sqlite3 **copy)
{
    AUTO_FINALIZE sqlite3_stmt *reading = NULL;
    int format = 0;
    TRY(pd_begin_reading(original, &reading));
    TRY(pd_schema_check(original, path, &format));
    perfdata_error *error =
        format == PD_FORMAT ? NULL : copy_and_upgrade(original, copy, path, hook);
    if (error)
        sqlite3_close(TAKE(*copy));
    return error;
}
