#include "store/copy.h"

#include "store/read/read.h"

/* The transaction lasts until it is closed, so that it is read as it was at one moment. */
perfdata_error *pd_copy_open(struct pd_copy_source *source, const char *path,
                             struct pd_lock_wait wait, struct pd_progress_hook hook)
{
    TRY(pd_open_existing(path, NULL, &source->sql));
    wait.path = path;
    sqlite3_busy_handler(source->sql, pd_wait_for_sqlite, &wait);
    perfdata_error *waited = pd_sql_run(source->sql, "BEGIN; PRAGMA schema_version");
    sqlite3_busy_handler(source->sql, NULL, NULL);
    TRY(pd_after_waiting(&wait, waited));
    sqlite3 *copy = NULL;
    TRY(pd_upgraded_copy(source->sql, path, hook, &copy));
    if (copy) {
        sqlite3_close(source->sql);
        source->sql = copy;
    }
    return pd_find_recordings(source->sql, (struct pd_choice){0}, &source->recordings);
}

void pd_copy_close(struct pd_copy_source *source)
{
    sqlite3_close(source->sql);
    VEC_FREE(&source->recordings);
}

struct relay {
    struct pd_sink *sink;
    struct pd_progress_hook hook;
    enum pd_row_kind kind;
    bool without_contents;
};

static perfdata_error *relay_row(void *context, const struct pd_value *values)
{
    const struct relay *relay = context;
    if (relay->without_contents && relay->kind == PD_ROW_CODE) {
        struct pd_code_row code = *(const struct pd_code_row *)values;
        code.excerpt = (struct pd_value){0};
        return pd_sink_row(relay->sink, code);
    }
    if (!relay->without_contents || relay->kind != PD_ROW_SOURCE)
        return relay->sink->row(relay->sink, relay->kind, values);
    struct pd_source_row source = *(const struct pd_source_row *)values;
    source.written_ns = source.text = (struct pd_value){0};
    return pd_sink_row(relay->sink, source);
}

static perfdata_error *relay_sample(void *context, const struct pd_sample *sample)
{
    const struct relay *relay = context;
    if (sample->number % 4096 == 1)
        TRY(relay->hook.call(relay->hook.context));
    return pd_sink_sample(relay->sink, sample);
}

perfdata_error *pd_copy_recording(const struct pd_copy_source *source, int64_t recording_id,
                                  struct pd_sink *sink, struct pd_progress_hook hook)
{
    struct pd_stored stored = {.sql = source->sql, .recording = sink->recording};
    struct relay relay = {.sink = sink, .hook = hook, .without_contents = source->without_contents};
    int64_t new_id = sink->recording->id;
    TRY(pd_read_outline(&stored, recording_id));
    sink->recording->id = new_id;
    VEC_FOREACH (event, &sink->recording->events)
        event->cost = (struct pd_cost){0};
    TRY(pd_read_identities(&stored));
    TRY(pd_read_profile(&stored));
    TRY(sink->grown(sink));
    for (relay.kind = 0; relay.kind < PD_ROW_KINDS; relay.kind++)
        TRY(pd_read_rows(source->sql, pd_row_tables[relay.kind], &stored.ids, true, relay_row,
                         &relay));
    TRY(pd_read_samples(&stored, PD_SAMPLES, relay_sample, &relay));
    TRY(pd_read_samples(&stored, PD_INTERVALS, relay_sample, &relay));
    return pd_sink_named(sink);
}
