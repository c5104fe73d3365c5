/* Keeping a history: listing its recordings, and removing, relabelling and reducing them. A reduced
 * recording has one cost for each event, task and stack in the place of its samples. */
#include "store/change.h"
#include "store/read/rows.h"
#include "store/rewrite.h"
#include "store/schema/choice.h"
#include "store/write/store.h"

#include <perfdata/history.h>

static perfdata_error *replace_by_weights(sqlite3 *sql, enum pd_table table,
                                          const struct pd_ids *ids)
{
    TRY(pd_sql_run(sql,
                   "INSERT INTO main._weights SELECT event_id, task_id, stack_id, count(*), "
                   "sum(period) FROM main.%s WHERE %s GROUP BY 1, 2, 3",
                   pd_tables[table].name, pd_owned_by(table, ids).text));
    TRY(pd_delete_rows(sql, table, ids));
    return pd_sql_run(sql, "UPDATE main._ranges SET last_id = first_id - 1 WHERE %s AND name = %Q",
                      pd_owned_by(PD_RANGES, ids).text, pd_tables[table].name);
}

/* The store's writer must not be threaded. A recording that was reduced already stays as it is. */
static perfdata_error *reduce_recording(struct pd_store *store, int64_t id)
{
    static const enum pd_table details[] = {PD_FIELDS,  PD_ACCESSES, PD_BRANCHES, PD_PLACEMENTS,
                                            PD_WAKEUPS, PD_SYSCALLS, PD_SPANS,    PD_RESIDENT};
    sqlite3 *sql = store->sql;
    struct pd_ids ids;
    TRY(pd_sql_run(sql,
                   "UPDATE main._recordings SET reduced = 1 WHERE id = %lld AND reduced IS NULL",
                   (long long)id));
    if (!sqlite3_changes(sql))
        return NULL;
    TRY(pd_read_ids(sql, id, &ids));
    for (size_t i = 0; i < COUNT_OF(details); i++)
        TRY(pd_delete_rows(sql, details[i], &ids));
    TRY(replace_by_weights(sql, PD_SAMPLES, &ids));
    TRY(replace_by_weights(sql, PD_INTERVALS, &ids));
    AUTO(pd_saver_free) struct pd_saver saver = {0};
    TRY(pd_rewrite_open(&saver, store, id));
    TRY(pd_rewrite_names(&saver));
    return pd_store_flush(store);
}

perfdata_error *perfdata_list(perfdata_db *db, const char *recording, const char *const *tags,
                              perfdata_rows **rows)
{
    static const char query[] =
        "SELECT id, datetime(date_ns / 1000000000, 'unixepoch') AS date, label, "
        "(SELECT group_concat(key || '=' || value, ' ') FROM _tags WHERE recording_id = r.id) AS "
        "tags, "
        "samples, round((last_time_ns - first_time_ns) / 1e9, 3) AS seconds, "
        "(SELECT group_concat(e.name, ' ') FROM _ranges n JOIN _events e ON e.id BETWEEN first_id "
        "AND last_id "
        " WHERE n.recording_id = r.id AND n.name = '_events' AND e.samples) AS events, "
        "hostname, path, reduced IS NOT NULL AS reduced FROM _recordings r WHERE %z ORDER BY id";
    PD_TAKE_TURN(db);
    char *condition = NULL;
    sqlite3_stmt *statement = NULL;
    TRY(pd_choice_condition(db->sql, (struct pd_choice){.name = recording, .tags = tags},
                            &condition));
    TRY(pd_sql_prepare(db->sql, &statement, query, condition));
    return pd_rows_wrap(db, statement, rows);
}

static perfdata_error *remove_recording(sqlite3 *sql, int64_t id)
{
    struct pd_ids ids;
    TRY(pd_read_ids(sql, id, &ids));
    for (enum pd_table table = PD_RECORDINGS; table < PD_TABLE_COUNT; table++)
        if (table <= PD_LAST_NUMBERED || table > PD_LAST_SHARED)
            TRY(pd_delete_rows(sql, table, &ids));
    return NULL;
}

static perfdata_error *relabel(sqlite3 *sql, int64_t id,
                               const struct perfdata_edit_options *options)
{
    AUTO(pd_strings_free) struct pd_strings valid = {0};
    const char *text = options->label;
    TRY(pd_strings_intern_valid(&valid, &text));
    struct pd_trimmed label = pd_trim_label(text ?: "");
    if (text)
        TRY(pd_sql_run(sql, "UPDATE _recordings SET label = nullif(%.*Q, '') WHERE id = %lld",
                       label.length, label.text, (long long)id));
    for (const char *const *key = options->unset_tags; key && *key; key++)
        TRY(pd_unset_tag(sql, id, pd_split_tag(*key).key));
    for (const char *const *given = options->set_tags; given && (text = *given); given++) {
        TRY(pd_strings_intern_valid(&valid, &text));
        struct pd_tag tag = pd_split_tag(text);
        TRY(pd_unset_tag(sql, id, tag.key));
        TRY(pd_sql_run(sql, "INSERT INTO _tags VALUES (%lld, %.*Q, %.*Q)", (long long)id,
                       tag.key.length, tag.key.text, tag.value.length, tag.value.text));
    }
    return NULL;
}

static perfdata_error *check_edit(const struct perfdata_edit_options *options)
{
    bool relabels = options->label || options->set_tags || options->unset_tags;
    int changes = relabels + !!options->remove + !!options->reduce;
    if (!options->recording && !(options->tags && *options->tags) && !options->keep)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "say which recordings are meant, with --recording, --tag or --keep");
    if (changes != 1)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        changes ? "recordings can be removed, reduced or relabelled; ask for one"
                                : "there is nothing to change; give a label or tags");
    for (const char *const *key = options->unset_tags; key && *key; key++)
        if (strchr(*key, '='))
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "a tag is taken off by its key alone, so '%s' must have no value",
                            *key);
    return pd_check_tags(options->set_tags);
}

/* Databases get sent to others, so what is removed is erased too. */
static perfdata_error *edit(struct pd_change *change, const struct perfdata_edit_options *options,
                            pd_recording_ids *ids)
{
    sqlite3 *sql = change->store.sql;
    struct pd_choice choice = {.name = options->recording, .tags = options->tags};
    struct pd_progress_hook hook = pd_change_hook(change);
    TRY(pd_find_recordings(sql, choice, ids));
    if (!ids->count)
        return pd_nothing_chosen(choice);
    ids->count -= MIN(ids->count, options->keep);
    TRY(pd_sql_run(sql, "PRAGMA secure_delete = ON"));
    VEC_FOREACH (id, ids) {
        TRY(hook.call(hook.context));
        TRY(options->remove   ? remove_recording(sql, *id)
            : options->reduce ? reduce_recording(&change->store, *id)
                              : relabel(sql, *id, options));
    }
    if (!options->remove && !options->reduce)
        return pd_target_erase(&change->target, "tbl_name IN ('_recordings', '_tags')");
    TRY(pd_dictionary_sweep(sql));
    return pd_target_erase(&change->target, "1");
}

perfdata_error *perfdata_edit(const char *path, const struct perfdata_edit_options *given,
                              size_t *count)
{
    struct perfdata_edit_options options;
    TRY(pd_copy_options(&options, sizeof options, given));
    TRY(check_edit(&options));
    AUTO_VEC pd_recording_ids ids = {0};
    struct pd_change change = {.progress = options.progress, .context = options.context};
    perfdata_error *error = pd_change_begin_existing(&change, path);
    TRY(pd_change_end(&change, error ?: edit(&change, &options, &ids), NULL));
    if (count)
        *count = ids.count;
    return NULL;
}
