#include "store/reduce.h"

#include "store/rewrite.h"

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

perfdata_error *pd_reduce_recording(struct pd_store *store, int64_t id)
{
    static const enum pd_table details[] = {PD_FIELDS,     PD_ACCESSES, PD_BRANCHES,
                                            PD_PLACEMENTS, PD_WAKEUPS,  PD_SYSCALLS};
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
