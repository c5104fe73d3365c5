/* Opening a database, and keeping what runs on it from changing anything. */
#include "store/database.h"

#include "base/file.h"
#include "store/file/descriptor_vfs.h"
#include "store/read/stack_sql.h"
#include "store/upgrade.h"

/* Closing a file drops all of this process's locks on it, unless SQLite is the one to close it. So
 * it is read directly only if SQLite lacks the memory. */
static bool read_start(const char *path, char *start, int size)
{
    sqlite3 *sql = NULL;
    sqlite3_file *file = NULL;
    bool is_open = !sqlite3_open_v2(path, &sql, SQLITE_OPEN_READONLY, NULL) &&
                   !sqlite3_file_control(sql, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    AUTO_CLOSE int fd = is_open ? -1 : pd_open_regular(path, NULL);
    bool is_read = is_open ? !file->pMethods->xRead(file, start, size, 0)
                           : fd >= 0 && read(fd, start, size) == size;
    sqlite3_close(sql);
    return is_read;
}

int perfdata_is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic], no_uri[PATH_MAX + 2];
    struct stat status;
    snprintf(no_uri, sizeof no_uri, "%s%s", *path == '/' ? "" : "./", path);
    return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode) &&
           read_start(no_uri, start, sizeof start) && !memcmp(start, magic, sizeof magic);
}

/* Some pragmas write even without an argument, so each one that does not is named. */
static bool is_harmless_pragma(const char *name, const char *argument)
{
    static const char *const reports[] = {"table_info", "table_xinfo",     "table_list",
                                          "index_list", "function_list",   "quick_check",
                                          "page_count", "integrity_check", "database_list"};
    static const char *const settings[] = {"application_id", "user_version", "schema_version",
                                           "page_size"};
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

static perfdata_error *upgrade_if_old(perfdata_db *db, sqlite3 **sql)
{
    sqlite3 *copy = NULL;
    sqlite3_busy_handler(*sql, pd_wait_for_sqlite, &db->wait);
    TRY(pd_after_waiting(&db->wait,
                         pd_upgraded_copy(*sql, db->path, (struct pd_progress_hook){0}, &copy)));
    if (copy) {
        sqlite3_close(*sql);
        *sql = copy;
    }
    return NULL;
}

static perfdata_error *guard(perfdata_db *db, sqlite3 *sql)
{
    sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_enable_load_extension(sql, 0);
    sqlite3_set_authorizer(sql, authorize, NULL);
    return pd_stack_sql_register(db, sql);
}

/* Rows of an earlier connection keep it until they are freed. */
static perfdata_error *connect_to_file(perfdata_db *db)
{
    AUTO(pd_sql_close) sqlite3 *sql = NULL;
    struct stat status = {0};
    stat(db->path, &status);
    TRY(pd_open_existing(db->path, NULL, &sql));
    TRY(upgrade_if_old(db, &sql));
    TRY(guard(db, sql));
    pd_row_readers_free(&db->row_readers);
    sqlite3_close_v2(db->sql);
    db->is_copy = !*sqlite3_db_filename(sql, "main");
    db->sql = TAKE(sql);
    db->status = status;
    db->readers = pd_readers_of(db->path);
    db->is_checked = db->has_overlay = false;
    return NULL;
}

static perfdata_error *renew_copy(perfdata_db *db)
{
    struct stat now;
    if (stat(db->path, &now) || now.st_ino != db->status.st_ino ||
        pd_nanoseconds(now.st_mtim) == pd_nanoseconds(db->status.st_mtim))
        return NULL;
    return connect_to_file(db);
}

/* Takes the handle, and gives it to the caller if its tables are ours. */
static perfdata_error *hand_over(perfdata_db *db, perfdata_error *error, perfdata_db **result)
{
    sqlite3_stmt *reading = NULL;
    error = error ?: pd_begin_turn(db, &reading);
    sqlite3_finalize(reading);
    if (error)
        perfdata_db_close(db);
    else
        *result = db;
    return error;
}

static perfdata_error *tell_of_wait(void *context, const char *path)
{
    const perfdata_db *db = context;
    (void)path;
    TRY(db->impatience ? pd_stopped() : pd_stop_check(db->stop));
    return pd_stop_check(db->waiting);
}

perfdata_error *pd_db_wrap(sqlite3 *sql, const char *path, perfdata_db **result)
{
    perfdata_db *db = NULL;
    perfdata_error *error = pd_handle_new(sql, path, &db);
    if (error)
        sqlite3_close(sql);
    return error ?: hand_over(db, guard(db, sql), result);
}

perfdata_error *pd_db_open(const struct pd_lock_wait *wait, perfdata_db **result)
{
    perfdata_db *db = NULL;
    if (!access(wait->path, R_OK) && !perfdata_is_database(wait->path))
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s is not a database; make one with `perfdata import`", wait->path);
    TRY(pd_handle_new(NULL, wait->path, &db));
    db->wait = *wait;
    db->renew = renew_copy;
    TRY(hand_over(db, connect_to_file(db), result));
    db->wait = (struct pd_lock_wait){.path = db->path, .tell = tell_of_wait, .context = db};
    return NULL;
}

bool pd_db_has_successor(const perfdata_db *db)
{
    struct stat now;
    return db->status.st_mode && !stat(db->path, &now) &&
           (now.st_ino != db->status.st_ino || now.st_dev != db->status.st_dev);
}

static perfdata_error *tell_opener(void *waiting, const char *path)
{
    (void)path;
    return pd_stop_check(*(const struct pd_stop *)waiting);
}

perfdata_error *perfdata_db_open_with_options(const char *path,
                                              const struct perfdata_db_options *given,
                                              perfdata_db **db)
{
    struct perfdata_db_options options;
    TRY(pd_copy_options(&options, sizeof options, given));
    struct pd_stop waiting = {.wanted = options.waiting, .context = options.context};
    TRY(pd_db_open(&(struct pd_lock_wait){.path = path, .tell = tell_opener, .context = &waiting},
                   db));
    (*db)->waiting = waiting;
    return NULL;
}

perfdata_error *perfdata_db_open(const char *path, perfdata_db **db)
{
    return perfdata_db_open_with_options(path, NULL, db);
}

const int64_t *perfdata_db_new_recordings(const perfdata_db *db)
{
    static const int64_t none[] = {0};
    return db->new_recordings ?: none;
}

void perfdata_db_close(perfdata_db *db)
{
    if (!db)
        return;
    pd_row_readers_free(&db->row_readers);
    sqlite3_close_v2(db->sql);
    if (db->scratch)
        close(db->scratch->fd);
    pd_descriptor_vfs_free(db->scratch);
    pd_handle_free(db);
}
