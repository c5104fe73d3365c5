/* Opening a database, and keeping what runs on it from changing anything. */
#include "store/database.h"

#include "base/file.h"
#include "store/schema.h"
#include "store/stack_sql.h"

int perfdata_is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    AUTO_CLOSE int fd = strcmp(path, "-") ? pd_open_regular(path, NULL) : -1;
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
           !memcmp(start, magic, sizeof magic);
}

/* Some pragmas write even without an argument, so each one that does not is named. */
static bool is_harmless_pragma(const char *name, const char *argument)
{
    static const char *const reports[] = {"table_info", "table_xinfo",     "table_list",
                                          "index_list", "function_list",   "quick_check",
                                          "page_count", "integrity_check", "database_list"};
    static const char *const settings[] = {"application_id", "user_version", "page_size"};
    for (size_t i = 0; i < COUNT_OF(reports); i++)
        if (!strcasecmp(name, reports[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!strcasecmp(name, settings[i]))
            return !argument;
    return false;
}

static int authorize(void *unused, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    (void)unused, (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
    case SQLITE_FUNCTION:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT:
        return SQLITE_OK;
    case SQLITE_PRAGMA:
        return is_harmless_pragma(first, second) ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
        /* SQLite asks this while it sets up a table-valued function such as json_each. */
        if (!strcmp(first, "sqlite_master"))
            return SQLITE_OK;
        /* fall through */
    default:
        return database && !strcmp(database, "temp") ? SQLITE_OK : SQLITE_DENY;
    }
}

perfdata_error *pd_db_wrap(sqlite3 *sql, perfdata_db **db)
{
    perfdata_db *handle = calloc(1, sizeof *handle);
    if (!handle) {
        sqlite3_close(sql);
        return pd_no_memory();
    }
    sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_enable_load_extension(sql, 0);
    sqlite3_set_authorizer(sql, authorize, NULL);
    handle->sql = sql;
    perfdata_error *error = pd_stack_sql_register(handle);
    if (error)
        perfdata_db_close(handle);
    else
        *db = handle;
    return error;
}

perfdata_error *perfdata_db_open(const char *path, perfdata_db **db)
{
    if (!access(path, R_OK) && !perfdata_is_database(path))
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s is not a database; make one with `perfdata import`", path);
    sqlite3 *sql = NULL;
    TRY(pd_schema_open(path, NULL, &sql));
    perfdata_error *error = pd_schema_check(sql, path);
    if (error) {
        sqlite3_close(sql);
        return error;
    }
    return pd_db_wrap(sql, db);
}

void perfdata_db_close(perfdata_db *db)
{
    if (!db)
        return;
    sqlite3_close_v2(db->sql);
    pd_stack_sql_free(db);
    free(db);
}

perfdata_error *pd_recording_key(perfdata_db *const *dbs, size_t count, const char *name,
                                 const char **column)
{
    *column = name ? "label" : "NULL";
    if (!name || !pd_looks_like_id(name))
        return NULL;
    int64_t labelled = 0;
    for (size_t i = 0; i < count && !labelled; i++)
        TRY(pd_sql_integer(dbs[i]->sql, &labelled,
                           "SELECT count(*) FROM _recordings WHERE label = %Q", name));
    if (!labelled)
        *column = "id";
    return NULL;
}

perfdata_error *pd_db_range(perfdata_db *db, int64_t recording_id, const char *table,
                            struct pd_id_range *range)
{
    static const char query[] = "SELECT %s FROM _ranges WHERE recording_id = %lld AND name = %Q";
    int64_t first, last;
    TRY(pd_sql_integer(db->sql, &first, query, "first_id", (long long)recording_id, table));
    TRY(pd_sql_integer(db->sql, &last, query, "last_id", (long long)recording_id, table));
    if (first < 1 || last < first - 1 || last - (first - 1) >= UINT32_MAX)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "the database is damaged: recording %lld has no valid ids in %s; import it "
                        "again",
                        (long long)recording_id, table);
    *range = (struct pd_id_range){first - 1, last - (first - 1)};
    return NULL;
}
