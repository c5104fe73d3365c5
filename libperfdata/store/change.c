#include "store/change.h"

#include "base/file.h"
#include "base/stop.h"
#include "store/database.h"
#include "store/file/journal.h"
#include "store/schema/schema.h"

#include <errno.h>
#include <fcntl.h>

static perfdata_error *cannot_write(const struct pd_target *target, int number)
{
    return pd_system_error(number, "cannot write %s (choose another place with -o)", target->path);
}

static perfdata_error *exists_already(const struct pd_target *target)
{
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s exists; use --force to replace it, --append to add to it, or -o to name "
                    "another",
                    target->path);
}

static perfdata_error *create_file(struct pd_target *target)
{
    if (!pd_output_open(&target->file, target->path))
        return cannot_write(target, errno);
    return pd_descriptor_vfs_open(target->file.fd, target->may_use_threads, &target->vfs,
                                  &target->sql);
}

/* SQLite's own temporary database is slower to fill, but needs no folder while it is small. */
static perfdata_error *create_scratch(struct pd_target *target)
{
    perfdata_error_free(pd_scratch_file(&target->scratch_fd));
    if (target->scratch_fd < 0)
        return pd_open_guarded("", NULL, &target->sql);
    return pd_descriptor_vfs_open(target->scratch_fd, false, &target->vfs, &target->sql);
}

static perfdata_error *begin_new(struct pd_target *target)
{
    target->is_new = true;
    TRY(target->path ? create_file(target) : create_scratch(target));
    /* Readers take the size of their cache from the file. The usual 2 MB would not hold the names.
     */
    return pd_sql_run(target->sql, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = NONE; "

                                   "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; BEGIN; "
                                   "PRAGMA default_cache_size = 512");
}

/* Leaves `*sql` NULL if it is another's turn. Each try opens the file anew, since that other may
 * replace it. A write-ahead log would keep what is removed, so the database is taken out of that
 * mode. */
static perfdata_error *try_turn(const char *path, const char *vfs, sqlite3 **sql)
{
    TRY(pd_open_existing(path, vfs, sql));
    int status =
        sqlite3_exec(*sql, "PRAGMA journal_mode = DELETE; BEGIN IMMEDIATE", NULL, NULL, NULL);
    if (status == SQLITE_BUSY || (!status && pd_was_replaced(*sql)))
        sqlite3_close(TAKE(*sql));
    return *sql && status ? pd_sql_error(*sql) : NULL;
}

static perfdata_error *begin_existing(struct pd_target *target)
{
    if (!perfdata_is_database(target->path) && !access(target->path, R_OK))
        return pd_error(PERFDATA_ERROR_FORMAT, "%s is not a database; %s", target->path,
                        target->must_exist ? "make one with `perfdata import`"
                                           : "name another with -o");
    if (access(target->path, R_OK | W_OK))
        return pd_system_error(errno, "cannot write to %s", target->path);
    TRY(pd_staging_register(&target->staging));
    for (;;) {
        TRY(try_turn(target->path, target->staging.name, &target->sql));
        if (target->sql)
            break;
        TRY(pd_wait_a_little(&target->wait));
    }
    TRY(pd_staging_begin(&target->staging, target->sql));
    return pd_sql_run(target->sql, "PRAGMA secure_delete = OFF");
}

/* A folder takes only shared locks, so one counts as held if nobody else turns out to have it. */
static bool try_name_lock(int folder, const char *name)
{
    off_t place = (off_t)(pd_hash_bytes(name, strlen(name)) >> 2);
    struct flock own = {.l_type = F_RDLCK, .l_start = place, .l_len = 1}, other = own;
    other.l_type = F_WRLCK;
    if (fcntl(folder, F_OFD_SETLK, &own) || fcntl(folder, F_OFD_GETLK, &other) ||
        other.l_type == F_UNLCK)
        return true; /* without locks, the later import finds the name taken, and says so */
    own.l_type = F_UNLCK;
    fcntl(folder, F_OFD_SETLK, &own);
    return false;
}

/* Of several appends to a database that does not exist yet, one must create it while the others
 * wait. There is no file to lock, so they take turns on a byte of the folder that stands for its
 * name. */
static perfdata_error *wait_for_creator(struct pd_target *target)
{
    target->folder_lock = pd_open_folder(target->path, O_RDONLY | O_DIRECTORY);
    while (access(target->path, F_OK) &&
           !try_name_lock(target->folder_lock, basename(target->path)))
        TRY(pd_wait_a_little(&target->wait));
    return NULL;
}

/* Leaves `sql` in a transaction. Closing undoes an opening that failed too. */
static perfdata_error *target_open(struct pd_target *target)
{
    target->scratch_fd = target->folder_lock = -1;
    target->wait.path = target->path;
    if (target->must_exist)
        return begin_existing(target);
    if (target->path && target->existing == PERFDATA_EXISTING_APPEND)
        TRY(wait_for_creator(target));
    struct stat status;
    if (!target->path || stat(target->path, &status))
        return begin_new(target);
    if (!S_ISREG(status.st_mode))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s is not a regular file; name one with -o",
                        target->path);
    if (target->existing == PERFDATA_EXISTING_FAIL)
        return exists_already(target);
    if (target->existing == PERFDATA_EXISTING_APPEND)
        return begin_existing(target);
    if (status.st_size && !perfdata_is_database(target->path))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s is not a database, so --force does not replace it; remove it, or name "
                        "another with -o",
                        target->path);
    return begin_new(target);
}

perfdata_error *pd_target_restrict(struct pd_target *target, struct pd_readers readers)
{
    struct stat status;
    pd_readers_limit(&target->readers, readers);
    if (target->is_new || pd_readers_include(target->readers, pd_readers_of(target->path)) ||
        !geteuid() || stat(target->path, &status) || status.st_uid == geteuid())
        return NULL;
    return pd_error(
        PERFDATA_ERROR_SYSTEM,
        "more users may read %s than what is added to it, and only its owner can change "
        "that; make the recording as readable as the database with chmod",
        target->path);
}

static perfdata_error *add_tree(void *target, sqlite3_stmt *row)
{
    return VEC_PUSH(&((struct pd_target *)target)->commit.erased_trees,
                    (uint32_t)sqlite3_column_int64(row, 0));
}

perfdata_error *pd_target_erase(struct pd_target *target, const char *condition)
{
    return pd_sql_each(target->sql, add_tree, target,
                       "SELECT rootpage FROM main.sqlite_schema WHERE rootpage AND (%s)",
                       condition);
}

/* Those of a killed change would be applied to the database that takes the place of its own. */
static void remove_journals(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm"};
    pd_journal_remove(path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char name[PATH_MAX + 16];
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        unlink(name);
    }
}

/* The turn also undoes a killed commit, so that the old database is whole to the last. One that is
 * damaged or read-only has no turns to take. */
static perfdata_error *wait_to_replace(struct pd_target *target, sqlite3 **old)
{
    perfdata_error *error;
    target->wait.began = 0;
    while (!(error = try_turn(target->path, NULL, old)) && !*old)
        TRY(pd_wait_a_little(&target->wait));
    if (error && perfdata_error_kind(error) == PERFDATA_ERROR_MEMORY)
        return error;
    perfdata_error_free(error);
    return NULL;
}

static perfdata_error *commit_new(struct pd_target *target)
{
    AUTO(pd_sql_close) sqlite3 *old = NULL;
    struct pd_output_file *file = &target->file;
    if (!pd_descriptor_vfs_finish(target->vfs))
        return cannot_write(target, target->vfs->error);
    file->readers = target->readers;
    file->may_replace = target->existing == PERFDATA_EXISTING_REPLACE;
    if (file->may_replace && perfdata_is_database(target->path))
        TRY(wait_to_replace(target, &old));
    if (file->may_replace || access(file->path, F_OK))
        remove_journals(file->path);
    if (pd_output_publish(file))
        return NULL;
    return errno == EEXIST ? exists_already(target) : cannot_write(target, errno);
}

static perfdata_error *commit_existing(struct pd_target *target)
{
    target->commit.sql = target->sql;
    target->commit.staging = &target->staging;
    target->commit.wait = &target->wait;
    target->commit.readers = target->readers;
    perfdata_error *error = pd_commit(&target->commit);
    sqlite3_close(TAKE(target->sql));
    if (error) { /* opening it plays back any journal that is left */
        perfdata_error_free(pd_open_existing(target->path, NULL, &target->sql));
        sqlite3_close(TAKE(target->sql));
    }
    return error;
}

static perfdata_error *target_commit(struct pd_target *target)
{
    TRY(pd_sql_run(target->sql, "COMMIT"));
    if (!target->path)
        return NULL;
    return target->is_new ? commit_new(target) : commit_existing(target);
}

static perfdata_error *hand_over_scratch(struct pd_target *target, perfdata_db **db)
{
    TRY(pd_db_wrap(TAKE(target->sql), "the temporary database", db));
    (*db)->scratch = TAKE(target->vfs);
    (*db)->readers = target->readers;
    target->scratch_fd = -1;
    return NULL;
}

/* After the commit. */
static perfdata_error *target_handle(struct pd_target *target, perfdata_db **db)
{
    if (!target->path)
        return hand_over_scratch(target, db);
    perfdata_error *error = pd_db_open(&target->wait, db);
    if (!error)
        return NULL;
    perfdata_error *told = pd_error(
        perfdata_error_kind(error),
        "the import is done, and must not be repeated; but opening %s afterwards failed: %s",
        target->path,
        perfdata_error_kind(error) == PERFDATA_ERROR_CANCELLED ? "the wait for it was stopped"
                                                               : perfdata_error_message(error));
    perfdata_error_free(error);
    return told;
}

/* SQLite does not pass on why a file of ours failed. */
static perfdata_error *explain(const struct pd_target *target)
{
    int number = target->vfs ? target->vfs->error : 0;
    if (number)
        return target->path ? cannot_write(target, number) : pd_scratch_error(number);
    if (!target->staging.error)
        return NULL;
    return pd_cannot_change(target->path, target->staging.error, "more than",
                            (uint64_t)target->staging.slot_count * target->staging.page_size +
                                pd_staging_bytes(&target->staging));
}

/* Drops what was not committed. Returns `error`, or one that says more of its cause. */
static perfdata_error *target_close(struct pd_target *target, perfdata_error *error)
{
    error = error ? pd_first_error(explain(target), error) : NULL;
    sqlite3_close(TAKE(target->sql));
    pd_descriptor_vfs_free(TAKE(target->vfs));
    pd_staging_free(&target->staging);
    VEC_FREE(&target->commit.erased_trees);
    pd_output_close(&target->file);
    pd_close_descriptor(&target->scratch_fd);
    pd_close_descriptor(&target->folder_lock);
    return error;
}

static perfdata_error *tell_of_wait(void *context, const char *path)
{
    const struct pd_change *change = context;
    return pd_tell_progress(change->progress, change->context,
                            &(struct perfdata_progress){.path = path, .waiting = true});
}

static perfdata_error *tell_of_work(void *context)
{
    const struct pd_change *change = context;
    return pd_tell_progress(change->progress, change->context,
                            &(struct perfdata_progress){.path = change->subject});
}

struct pd_progress_hook pd_change_hook(struct pd_change *change)
{
    return (struct pd_progress_hook){.call = tell_of_work, .context = change};
}

perfdata_error *pd_change_begin(struct pd_change *change)
{
    struct pd_target *target = &change->target;
    target->wait = (struct pd_lock_wait){.tell = tell_of_wait, .context = change};
    target->may_use_threads = change->jobs > 1;
    TRY(target_open(target));
    TRY(target->is_new ? pd_schema_complete(target->sql)
                       : pd_upgrade(target->sql, target->path, pd_change_hook(change)));
    bool in_pages = target->is_new ? target->vfs != NULL : !target->must_exist;
    TRY(pd_store_open(&change->store, target->sql,
                      (struct pd_writer_options){.jobs = change->jobs, .in_pages = in_pages}));
    return target->is_new ? pd_writer_run(change->store.writer, pd_views_store) : NULL;
}

perfdata_error *pd_change_begin_existing(struct pd_change *change, const char *path)
{
    change->subject = change->target.path = path;
    change->target.existing = PERFDATA_EXISTING_APPEND;
    change->target.must_exist = true;
    return pd_change_begin(change);
}

perfdata_error *pd_change_end(struct pd_change *change, perfdata_error *error, perfdata_db **db)
{
    error = error ?: pd_store_flush(&change->store);
    error = error ?: pd_writer_finish(change->store.writer);
    pd_store_close(&change->store);
    if (!error && change->target.must_exist) /* an import has just had its last chance to cancel */
        error = tell_of_work(change);
    error = error ?: target_commit(&change->target);
    if (!error && db)
        error = target_handle(&change->target, db);
    return target_close(&change->target, error);
}
