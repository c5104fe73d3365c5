#include "store/append_vfs.h"

#include "base/file.h"
#include "store/plain_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct page {
    int size;
    uint8_t bytes[];
};

struct journal {
    sqlite3_file file;
    struct pd_append_vfs *vfs;
};

static struct pd_append_vfs *vfs_of(const sqlite3_file *database)
{
    return (void *)((char *)database->pMethods - offsetof(struct pd_append_vfs, methods));
}

static void drop_held(struct pd_append_vfs *vfs)
{
    MAP_FOREACH (slot, &vfs->held)
        free(slot->pointer);
    pd_map_free(&vfs->held);
}

static int read_database(sqlite3_file *file, void *to, int size, sqlite3_int64 offset)
{
    const struct pd_append_vfs *vfs = vfs_of(file);
    const struct page *page = pd_map_get_pointer(&vfs->held, offset);
    if (!page || size > page->size)
        return vfs->usual_methods->xRead(file, to, size, offset);
    memcpy(to, page->bytes, size);
    return SQLITE_OK;
}

static int write_database(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct pd_append_vfs *vfs = vfs_of(file);
    if (!vfs->journal_is_open || vfs->journal_is_on_disk || offset >= vfs->old_size)
        return vfs->usual_methods->xWrite(file, bytes, size, offset);
    struct page *page = pd_map_get_pointer(&vfs->held, offset);
    if (!page) {
        if (!(page = malloc(sizeof *page + size)))
            return SQLITE_IOERR_NOMEM;
        page->size = size;
        if (pd_map_add_pointer(&vfs->held, offset, page)) {
            free(page);
            return SQLITE_IOERR_NOMEM;
        }
    }
    memcpy(page->bytes, bytes, MIN(size, page->size));
    return SQLITE_OK;
}

/* Whoever may write the database must be able to play its journal back. */
static bool write_journal_out(struct pd_append_vfs *vfs)
{
    struct stat database;
    if (stat(vfs->path, &database))
        return false;
    AUTO_CLOSE int fd =
        open(vfs->journal_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    (void)!fchown(fd, database.st_uid, database.st_gid);
    fchmod(fd, database.st_mode & DEFFILEMODE);
    if (!pd_write_at(fd, vfs->journal.items, vfs->journal.count, 0) || fsync(fd))
        return false;
    pd_sync_folder(vfs->journal_path);
    return true;
}

/* The pages that were held are in the way only of a commit. After a rollback they are as on disk.
 */
static int sync_database(sqlite3_file *file, int flags)
{
    struct pd_append_vfs *vfs = vfs_of(file);
    int status = vfs->usual_methods->xSync(file, flags);
    if (status || !vfs->committing || !vfs->held.count)
        return status;
    vfs->committing = false;
    if (!write_journal_out(vfs)) {
        vfs->error = errno;
        unlink(vfs->journal_path);
        return SQLITE_IOERR_WRITE;
    }
    vfs->journal_is_on_disk = true;
    MAP_FOREACH (slot, &vfs->held) {
        const struct page *page = slot->pointer;
        if (!status)
            status = vfs->usual_methods->xWrite(file, page->bytes, page->size, (int64_t)slot->key);
    }
    drop_held(vfs);
    return status ? status : vfs->usual_methods->xSync(file, flags);
}

/* They are of an append that was killed, or whose write failed: SQLite then leaves the rollback to
 * whoever finds the journal. It holds its lock for as long as the journal is open. */
static void drop_trailing_pages(const struct pd_append_vfs *vfs)
{
    if (vfs->old_size)
        vfs->usual_methods->xTruncate(vfs->database, vfs->old_size);
}

static int close_journal(sqlite3_file *file)
{
    struct pd_append_vfs *vfs = ((struct journal *)file)->vfs;
    if (!vfs->journal_is_on_disk)
        drop_trailing_pages(vfs);
    vfs->journal_is_open = vfs->journal_is_on_disk = false;
    VEC_FREE(&vfs->journal);
    drop_held(vfs);
    return SQLITE_OK;
}

static int read_journal(sqlite3_file *file, void *to, int size, sqlite3_int64 offset)
{
    const struct pd_append_vfs *vfs = ((struct journal *)file)->vfs;
    memset(to, 0, size);
    if ((size_t)offset < vfs->journal.count)
        memcpy(to, vfs->journal.items + offset, MIN((size_t)size, vfs->journal.count - offset));
    return (size_t)offset + size <= vfs->journal.count ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_journal(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct pd_append_vfs *vfs = ((struct journal *)file)->vfs;
    if (VEC_EXTEND(&vfs->journal, offset + size))
        return SQLITE_IOERR_NOMEM;
    memcpy(vfs->journal.items + offset, bytes, size);
    return SQLITE_OK;
}

static int truncate_journal(sqlite3_file *file, sqlite3_int64 size)
{
    struct pd_append_vfs *vfs = ((struct journal *)file)->vfs;
    vfs->journal.count = MIN(vfs->journal.count, (size_t)size);
    return SQLITE_OK;
}

static int journal_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((struct journal *)file)->vfs->journal.count;
    return SQLITE_OK;
}

/* A journal that is there already is one to play back, and is read where it is. */
static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods journal_methods = {.xClose = close_journal,
                                                       .xRead = read_journal,
                                                       .xWrite = write_journal,
                                                       .xTruncate = truncate_journal,
                                                       .xFileSize = journal_size,
                                                       PD_PLAIN_FILE_METHODS};
    struct pd_append_vfs *vfs = (struct pd_append_vfs *)base;
    if (flags & SQLITE_OPEN_MAIN_JOURNAL && flags & SQLITE_OPEN_CREATE) {
        *(struct journal *)file = (struct journal){{&journal_methods}, vfs};
        vfs->journal_path = name;
        vfs->journal_is_open = true;
        drop_trailing_pages(vfs);
        return SQLITE_OK;
    }
    int status = vfs->usual->xOpen(vfs->usual, name, file, flags, granted);
    if (status || !(flags & SQLITE_OPEN_MAIN_DB))
        return status;
    vfs->path = name;
    vfs->database = file;
    vfs->usual_methods = file->pMethods;
    vfs->methods = *file->pMethods;
    vfs->methods.iVersion = MIN(vfs->methods.iVersion, 2); /* a mapping would miss the held pages */
    vfs->methods.xRead = read_database;
    vfs->methods.xWrite = write_database;
    vfs->methods.xSync = sync_database;
    file->pMethods = &vfs->methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *base, const char *name, int syncs_folder)
{
    const struct pd_append_vfs *vfs = (struct pd_append_vfs *)base;
    int status = vfs->usual->xDelete(vfs->usual, name, syncs_folder);
    return status == SQLITE_IOERR_DELETE_NOENT ? SQLITE_OK : status;
}

perfdata_error *pd_append_vfs_register(struct pd_append_vfs *vfs)
{
    TRY_ALLOC(vfs->usual = sqlite3_vfs_find(NULL));
    vfs->vfs = *vfs->usual;
    snprintf(vfs->name, sizeof vfs->name, "perfdata-append-%p", (void *)vfs);
    vfs->vfs.zName = vfs->name;
    vfs->vfs.szOsFile = MAX(vfs->vfs.szOsFile, (int)sizeof(struct journal));
    vfs->vfs.xOpen = open_file;
    vfs->vfs.xDelete = delete_file;
    TRY_ALLOC(!sqlite3_vfs_register(&vfs->vfs, false));
    return NULL;
}

void pd_append_vfs_unregister(struct pd_append_vfs *vfs)
{
    if (vfs->usual)
        sqlite3_vfs_unregister(&vfs->vfs);
}
