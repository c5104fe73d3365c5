#include "store/target.h"

#include "base/file.h"
#include "base/text.h"
#include "store/database.h"
#include "store/open.h"
#include "store/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>

#define NO_GROUP ((gid_t)-1)

static perfdata_error *cannot_write(const struct pd_target *target, int number)
{
    return pd_system_error(number, "cannot write %s%s", target->path,
                           target->must_exist ? "" : " (choose another place with -o)");
}

static perfdata_error *exists_already(const struct pd_target *target)
{
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s exists; use --force to replace it, --append to add to it, or -o to name "
                    "another",
                    target->path);
}

static uint32_t random_number(void)
{
    uint32_t number = getpid();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    return number;
}

static perfdata_error *choose_temporary_name(struct pd_target *target)
{
    char *name;
    TRY_ALLOC(asprintf(&name, "%s.%08x.part", target->resolved, random_number()) > 0);
    target->temporary = name;
    return NULL;
}

static perfdata_error *create_file(struct pd_target *target)
{
    target->resolved = realpath(target->path, NULL);
    if (!target->resolved)
        TRY_ALLOC(target->resolved = strdup(target->path));
    /* A file without a name is linked through /proc, and not every file system has them. */
    if (!access("/proc/self/fd", X_OK))
        target->fd = pd_open_folder(target->resolved, O_TMPFILE | O_RDWR);
    if (target->fd < 0) {
        TRY(choose_temporary_name(target));
        target->fd = open(target->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    if (target->fd < 0)
        return cannot_write(target, errno);
    return pd_descriptor_vfs_open(target->fd, target->may_use_threads, &target->vfs, &target->sql);
}

/* SQLite's own temporary database is slower to fill, but needs no folder while it is small. */
static perfdata_error *create_scratch(struct pd_target *target)
{
    perfdata_error_free(pd_scratch_file(&target->fd));
    return target->fd < 0 ? pd_open_temporary(&target->sql)
                          : pd_descriptor_vfs_open(target->fd, false, &target->vfs, &target->sql);
}

static perfdata_error *hand_over_scratch(struct pd_target *target, perfdata_db **db)
{
    TRY(pd_db_wrap(TAKE(target->sql), "the temporary database", db));
    (*db)->scratch = TAKE(target->vfs);
    target->fd = -1;
    return NULL;
}

static perfdata_error *begin_new(struct pd_target *target)
{
    target->is_new = true;
    TRY(target->path ? create_file(target) : create_scratch(target));
    return pd_sql_run(target->sql, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = NONE; "
                                   "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; BEGIN");
}

static perfdata_error *wait_a_little(struct pd_target *target, struct pd_lock_wait *wait)
{
    TRY(target->waiting(target->context));
    if (pd_wait_more(wait, target->path))
        return NULL;
    return pd_error(PERFDATA_ERROR_SYSTEM,
                    "another program has kept %s locked for too long, so nothing was changed; end "
                    "that program or its query, and try again",
                    target->path);
}

/* The exclusive lock is taken up front: SQLite would otherwise keep a whole import in memory for as
 * long as someone reads. */
static perfdata_error *begin_append(struct pd_target *target)
{
    if (!perfdata_is_database(target->path) && !access(target->path, R_OK))
        return pd_error(PERFDATA_ERROR_FORMAT, "%s is not a database; %s", target->path,
                        target->must_exist ? "make one with `perfdata import`"
                                           : "name another with -o");
    TRY(pd_append_vfs_register(&target->append_vfs));
    TRY(pd_open_existing(target->path, target->append_vfs.name, &target->sql));
    struct pd_lock_wait wait = {0};
    int status;
    while ((status = sqlite3_exec(target->sql, "PRAGMA synchronous = FULL; BEGIN EXCLUSIVE", NULL,
                                  NULL, NULL)) == SQLITE_BUSY)
        TRY(wait_a_little(target, &wait));
    if (status)
        return pd_sql_error(target->sql);
    TRY(pd_sql_integer(target->sql, &target->append_vfs.old_size,
                       "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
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
    struct pd_lock_wait wait = {0};
    while (access(target->path, F_OK) &&
           !try_name_lock(target->folder_lock, basename(target->path))) {
        TRY(wait_a_little(target, &wait));
    }
    return NULL;
}

perfdata_error *pd_target_open(struct pd_target *target)
{
    target->fd = target->folder_lock = -1;
    target->permissions = DEFFILEMODE;
    target->group = NO_GROUP;
    if (target->must_exist)
        return begin_append(target);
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
        return begin_append(target);
    if (status.st_size && !perfdata_is_database(target->path))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s is not a database, so --force does not replace it; remove it, or name "
                        "another with -o",
                        target->path);
    return begin_new(target);
}

static mode_t allowed_mode(const struct pd_target *target, const struct stat *own)
{
    mode_t mode = target->permissions | S_IRWXU;
    return own->st_gid == target->group || mode & S_IROTH ? mode : mode & ~S_IRWXG;
}

static perfdata_error *cannot_make_private(const struct pd_target *target)
{
    return pd_system_error(errno, "cannot make %s as private as the recording (chmod)",
                           target->path);
}

/* An append writes to the file long before it commits, and can be killed at any time. */
static perfdata_error *restrict_existing(struct pd_target *target)
{
    struct stat own;
    if (stat(target->path, &own))
        return cannot_write(target, errno);
    mode_t allowed = allowed_mode(target, &own);
    if (!(own.st_mode & ~allowed & (S_IRGRP | S_IROTH)))
        return NULL;
    if (chmod(target->path, own.st_mode & allowed))
        return cannot_make_private(target);
    if (!target->former_mode)
        target->former_mode = own.st_mode;
    return NULL;
}

perfdata_error *pd_target_restrict(struct pd_target *target, const struct stat *recording)
{
    target->permissions &= S_ISREG(recording->st_mode) ? recording->st_mode : 0;
    if (target->group != NO_GROUP && target->group != recording->st_gid)
        target->permissions &= ~S_IRWXG;
    target->group = recording->st_gid;
    return target->path && target->fd < 0 ? restrict_existing(target) : NULL;
}

static bool was_replaced(const struct pd_target *target)
{
    int moved = 0;
    sqlite3_file_control(target->sql, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static perfdata_error *commit_append(struct pd_target *target)
{
    if (was_replaced(target))
        return pd_error(PERFDATA_ERROR_SYSTEM, "%s was replaced meanwhile; try again",
                        target->path);
    target->append_vfs.committing = true;
    TRY(pd_sql_run(target->sql, "COMMIT"));
    target->former_mode = 0;
    return NULL;
}

static void undo_append(struct pd_target *target)
{
    target->append_vfs.committing = false;
    sqlite3_exec(target->sql, "ROLLBACK", NULL, NULL, NULL);
    /* After a failed write SQLite leaves the journal to the next reader; this is that reader.
     * Unless it gets to read, the file may hold rows of this import or of the next, and stays
     * private. */
    bool undone = !sqlite3_exec(target->sql, "PRAGMA user_version", NULL, NULL, NULL);
    if (undone && target->path && target->former_mode && !was_replaced(target))
        chmod(target->path, target->former_mode & ALLPERMS);
}

static int give_name(const struct pd_target *target, const char *name)
{
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", target->fd);
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* The journal of a killed append would be applied to the database that replaces its own. */
static void remove_journals(const char *path)
{
    static const char *const suffixes[] = {"-journal", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char name[PATH_MAX + 16];
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        unlink(name);
    }
}

static perfdata_error *put_in_place(struct pd_target *target)
{
    bool replaces = target->existing == PERFDATA_EXISTING_REPLACE;
    if (access(target->resolved, F_OK)) {
        remove_journals(target->resolved);
        if (!target->temporary && !give_name(target, target->resolved))
            return NULL;
    }
    /* Unlike renaming, linking cannot replace a file that has just appeared. */
    if (!replaces && target->temporary && !link(target->temporary, target->resolved))
        return NULL;
    if (!replaces && !access(target->resolved, F_OK))
        return exists_already(target);
    if (!target->temporary) {
        TRY(choose_temporary_name(target));
        if (give_name(target, target->temporary))
            return cannot_write(target, errno);
    }
    /* Opening the old one makes SQLite undo a killed append, so that it is whole to the last. */
    perfdata_db *old = NULL;
    perfdata_error_free(perfdata_db_open(target->resolved, &old));
    perfdata_db_close(old);
    remove_journals(target->resolved);
    return rename(target->temporary, target->resolved) ? cannot_write(target, errno) : NULL;
}

static perfdata_error *commit_new(struct pd_target *target)
{
    TRY(pd_sql_run(target->sql, "COMMIT"));
    struct stat own;
    if (fstat(target->fd, &own))
        return cannot_write(target, errno);
    /* A file without a name was created with all that the umask allows, and one with a name for its
     * owner alone. */
    if (!target->temporary && fchmod(target->fd, own.st_mode & allowed_mode(target, &own)))
        return cannot_make_private(target);
    if (!pd_descriptor_vfs_sync(target->vfs))
        return cannot_write(target, target->vfs->error);
    TRY(put_in_place(target));
    pd_sync_folder(target->resolved);
    return NULL;
}

perfdata_error *pd_target_commit(struct pd_target *target, perfdata_db **db)
{
    if (!target->path) {
        TRY(pd_sql_run(target->sql, "COMMIT"));
        return db ? hand_over_scratch(target, db) : NULL;
    }
    TRY(target->fd < 0 ? commit_append(target) : commit_new(target));
    perfdata_error *error = db ? perfdata_db_open(target->path, db) : NULL;
    if (!error)
        return NULL;
    perfdata_error *told = pd_error(
        perfdata_error_kind(error),
        "the import is done, and must not be repeated; but opening %s afterwards failed: %s",
        target->path, perfdata_error_message(error));
    perfdata_error_free(error);
    return told;
}

perfdata_error *pd_target_close(struct pd_target *target, perfdata_error *error)
{
    int failure = (target->vfs ? target->vfs->error : 0) ?: target->append_vfs.error;
    if (error && failure) {
        perfdata_error_free(error);
        error = target->path ? cannot_write(target, failure) : pd_scratch_error(failure);
    }
    if (error && target->fd < 0 && target->sql)
        undo_append(target);
    sqlite3_close(TAKE(target->sql));
    pd_descriptor_vfs_free(TAKE(target->vfs));
    pd_append_vfs_unregister(&target->append_vfs);
    pd_close_descriptor(&target->fd);
    pd_close_descriptor(&target->folder_lock);
    if (target->temporary)
        unlink(target->temporary);
    free(target->temporary);
    free(target->resolved);
    return error;
}
