#include "store/store.h"

#include "store/schema.h"

/* A recording's id is never given again, so that a note of one cannot come to mean another. */
static perfdata_error *read_last_ids(struct pd_store *store)
{
    int64_t last_recording = 0;
    TRY(pd_setting(store->sql, "last_recording", &last_recording));
    for (enum pd_table table = PD_RECORDINGS; table <= PD_LAST_NUMBERED; table++) {
        int64_t *last = &store->last_ids[table];
        TRY(pd_sql_integer(store->sql, last, "SELECT max(id) FROM main.%s", pd_tables[table].name));
        if (table == PD_RECORDINGS)
            *last = MAX(*last, last_recording);
        /* The views pack a frame's id into 32 bits. */
        if (*last < 0 || *last > (table == PD_FRAMES ? INT32_MAX : INT64_MAX / 4))
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "the database has no ids left in %s; import into a new one",
                            pd_tables[table].name);
    }
    return NULL;
}

perfdata_error *pd_store_open(struct pd_store *store, sqlite3 *sql,
                              struct pd_writer_options options)
{
    store->sql = sql;
    store->jobs = options.jobs;
    TRY(read_last_ids(store));
    TRY(pd_dictionary_read(&store->dictionary, sql));
    TRY(pd_writer_create(sql, options, &store->writer));
    store->dictionary.writer = store->writer;
    return NULL;
}

perfdata_error *pd_store_flush(struct pd_store *store)
{
    TRY(pd_writer_flush(store->writer));
    return pd_set_setting(store->sql, "last_recording", store->last_ids[PD_RECORDINGS]);
}

void pd_store_close(struct pd_store *store)
{
    pd_writer_free(TAKE(store->writer));
    pd_dictionary_free(&store->dictionary);
}
