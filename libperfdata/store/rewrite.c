#include "store/rewrite.h"

#include "store/read/read.h"

static perfdata_error *index_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    return pd_index_add(&((struct pd_saver *)sink)->index, sample);
}

static perfdata_error *replay_sample(void *sink, const struct pd_sample *sample)
{
    return pd_sink_sample(sink, sample);
}

perfdata_error *pd_rewrite_open(struct pd_saver *saver, struct pd_store *store,
                                int64_t recording_id)
{
    TRY(pd_saver_begin(saver, store));
    struct pd_stored stored = {.sql = store->sql, .recording = &saver->recording};
    TRY(pd_read_outline(&stored, recording_id));
    TRY(pd_read_identities(&stored));
    TRY(pd_read_profile(&stored));
    saver->ids = stored.ids;
    saver->frames_written = stored.ids.in[PD_FRAMES].count;
    TRY(pd_index_delete(store->sql, &saver->ids));
    VEC_FOREACH (event, &saver->recording.events)
        event->cost = (struct pd_cost){0};
    saver->sink.sample = index_sample;
    TRY(pd_read_samples(&stored, PD_SAMPLES, replay_sample, &saver->sink));
    TRY(pd_read_samples(&stored, PD_INTERVALS, replay_sample, &saver->sink));
    return pd_sink_sum(&saver->sink);
}

perfdata_error *pd_rewrite_recall(const struct pd_saver *saver, enum pd_row_kind kind,
                                  pd_row_fn *visit, void *context)
{
    return pd_read_rows(saver->store->sql, pd_row_tables[kind], &saver->ids, true, visit, context);
}

/* Format 1 kept only the path of a finding's object. A failed request is made anew each time. */
perfdata_error *pd_rewrite_drop_findings(const struct pd_saver *saver,
                                         const struct pd_object *object)
{
    return pd_sql_run(saver->store->sql,
                      "DELETE FROM main._health WHERE %s AND (problem = 'debuginfod' OR "
                      "coalesce(object_id = %lld, object = %Q AND problem <> 'broken-stacks'))",
                      pd_owned_by(PD_HEALTH, &saver->ids).text,
                      (long long)saver->ids.in[PD_OBJECTS].base + object->id, object->path);
}

perfdata_error *pd_rewrite_drop_code(const struct pd_saver *saver, const struct pd_object *object)
{
    long long id = (long long)saver->ids.in[PD_OBJECTS].base + object->id;
    return pd_sql_run(saver->store->sql,
                      "DELETE FROM main._code WHERE object_id = %lld; "
                      "DELETE FROM main._symbols WHERE object_id = %lld; "
                      "DELETE FROM main._operands WHERE object_id = %lld",
                      id, id, id);
}

perfdata_error *pd_rewrite_remedy(const struct pd_saver *saver, const struct pd_object *object,
                                  const char *problem, const char *remedy)
{
    return pd_sql_run(
        saver->store->sql,
        "UPDATE main._health SET remedy = %Q WHERE %s AND problem = %Q AND object = %Q", remedy,
        pd_owned_by(PD_HEALTH, &saver->ids).text, problem, object->path);
}

perfdata_error *pd_rewrite_as_partial(const struct pd_saver *saver)
{
    return pd_sql_run(saver->store->sql, "UPDATE main._inference SET partial = 1 WHERE %s",
                      pd_owned_by(PD_INFERENCE, &saver->ids).text);
}

/* New names can show a module that the recording did not know of. The next id may be taken, so then
 * all its objects move to the end of the table. */
static perfdata_error *move_objects(struct pd_saver *saver)
{
    static const enum pd_table referring[] = {PD_PLACEMENTS, PD_HEALTH, PD_SYMBOLS,
                                              PD_OPERANDS,   PD_CODE,   PD_SOURCES};
    struct pd_id_range *range = &saver->ids.in[PD_OBJECTS];
    int64_t base = saver->store->last_ids[PD_OBJECTS];
    for (size_t i = 0; i < COUNT_OF(referring); i++)
        TRY(pd_sql_run(saver->store->sql,
                       "UPDATE main.%s SET object_id = object_id + %lld WHERE %s",
                       pd_tables[referring[i]].name, (long long)(base - range->base),
                       pd_owned_by(referring[i], &saver->ids).text));
    *range = (struct pd_id_range){.base = base,
                                  .count = (int64_t)saver->recording.profile.objects.list.count};
    saver->frames_written = 0;
    return pd_saver_reserve_ids(saver, PD_OBJECTS);
}

perfdata_error *pd_rewrite_names(struct pd_saver *saver)
{
    static const enum pd_table replaced[] = {PD_LOCATIONS, PD_IDENTITIES, PD_OBJECTS};
    sqlite3 *sql = saver->store->sql;
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        TRY(pd_delete_rows(sql, replaced[i], &saver->ids));
    if ((int64_t)saver->recording.profile.objects.list.count != saver->ids.in[PD_OBJECTS].count)
        TRY(move_objects(saver));
    return pd_sink_named(&saver->sink);
}
