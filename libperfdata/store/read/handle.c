#include "store/read/handle.h"

#include "store/schema/schema.h"

enum { STEPS_BETWEEN_CHECKS = 10000 }; /* of SQLite's virtual machine */

perfdata_error *pd_handle_new(sqlite3 *sql, const char *path, perfdata_db **result)
{
    AUTO_FREE perfdata_db *db = calloc(1, sizeof *db);
    TRY_ALLOC(db);
    if (path)
        TRY_ALLOC(db->path = strdup(path));
    db->sql = sql;
    db->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    *result = TAKE(db);
    return NULL;
}

static void forget_snapshots(perfdata_db *db)
{
    for (size_t i = 0; i < PD_RECENT_SNAPSHOTS; i++)
        pd_snapshot_release(TAKE(db->recent[i]));
    VEC_FOREACH (snapshot, &db->pinned)
        pd_snapshot_release(*snapshot);
    VEC_FREE(&db->pinned);
    db->last_ids = (struct pd_ids){0};
}

void pd_handle_free(perfdata_db *db)
{
    forget_snapshots(db);
    perfdata_error_free(db->wait.error);
    free(db->new_recordings);
    pthread_mutex_destroy(&db->lock);
    free(db->path);
    free(db);
}

perfdata_db *pd_lock(perfdata_db *db)
{
    pthread_mutex_lock(&db->lock);
    return db;
}

void pd_unlock(perfdata_db *const *db)
{
    pthread_mutex_unlock(&(*db)->lock);
}

static unsigned data_version(sqlite3 *sql)
{
    unsigned version = 0;
    sqlite3_file_control(sql, "main", SQLITE_FCNTL_DATA_VERSION, &version);
    return version;
}

bool pd_handle_is_current(const perfdata_db *db)
{
    return db->is_checked && data_version(db->sql) == db->data_version;
}

/* A guest leaves the public views as its host finds them. */
static perfdata_error *fit_to_schema(perfdata_db *db)
{
    int format = 0;
    TRY(pd_schema_check(db->sql, db->path, &format));
    if (format != PD_FORMAT)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s has gone back to an earlier format; open it again", db->path);
    if (!db->is_guest)
        TRY(pd_views_overlay(db->sql, &db->has_overlay));
    db->is_checked = true;
    return NULL;
}

perfdata_error *pd_begin_turn(perfdata_db *db, sqlite3_stmt **reading)
{
    if (!db->path)
        return NULL;
    perfdata_error_free(TAKE(db->wait.error));
    if (sqlite3_txn_state(db->sql, "main") && pd_handle_is_current(db))
        return NULL;
    if (db->is_copy && db->renew && !sqlite3_txn_state(db->sql, NULL))
        TRY(db->renew(db));
    TRY(pd_after_waiting(&db->wait, pd_begin_reading(db->sql, reading)));
    if (pd_handle_is_current(db))
        return NULL;
    forget_snapshots(db);
    db->changes++;
    int64_t schema_version = 0;
    TRY(pd_sql_integer(db->sql, &schema_version, "PRAGMA main.schema_version"));
    if (!db->is_checked || schema_version != db->schema_version)
        TRY(fit_to_schema(db));
    db->schema_version = schema_version;
    db->data_version = data_version(db->sql);
    return NULL;
}

perfdata_error *pd_poll_version(perfdata_db *db, unsigned *version)
{
    if (pthread_mutex_trylock(&db->lock))
        return NULL;
    AUTO(pd_unlock) __attribute__((unused)) perfdata_db *held = db;
    PD_TAKE_TURN(db);
    *version = db->changes;
    return NULL;
}

perfdata_db *pd_watch(perfdata_db *db, struct pd_stop stop)
{
    if (!stop.wanted)
        return NULL;
    db->stop = stop;
    sqlite3_progress_handler(db->sql, STEPS_BETWEEN_CHECKS, stop.wanted, stop.context);
    return db;
}

void pd_unwatch(perfdata_db *const *db)
{
    if (!*db)
        return;
    (*db)->stop = (struct pd_stop){0};
    sqlite3_progress_handler((*db)->sql, 0, NULL, NULL);
}
