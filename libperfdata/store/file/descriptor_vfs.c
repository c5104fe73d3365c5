#include "store/file/descriptor_vfs.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>

/* Syncing as we go leaves little for the last one to wait for. */
enum { SYNC_STEP = 2 << 20 };

struct file {
    sqlite3_file base;
    struct pd_descriptor_vfs *owner;
};

static struct pd_descriptor_vfs *owner_of(sqlite3_file *file)
{
    return ((struct file *)file)->owner;
}

static int failure(struct pd_descriptor_vfs *vfs)
{
    atomic_compare_exchange_strong(&vfs->error, &(int){0}, errno);
    return SQLITE_IOERR;
}

/* The kernel reports a failure to write back only once. */
static perfdata_error *sync_early(struct pd_job *job, bool skip)
{
    struct pd_descriptor_vfs *vfs = CONTAINER_OF(job, struct pd_descriptor_vfs, job);
    if (!skip && fdatasync(vfs->fd))
        failure(vfs);
    vfs->is_syncing = false;
    return NULL;
}

bool pd_descriptor_vfs_finish(struct pd_descriptor_vfs *vfs)
{
    pd_pool_free(TAKE(vfs->syncer));
    return !vfs->error;
}

static int read_file(sqlite3_file *file, void *buffer, int size, sqlite3_int64 offset)
{
    ssize_t got = pd_read_at(owner_of(file)->fd, buffer, size, offset);
    if (got < 0)
        return failure(owner_of(file));
    memset((char *)buffer + got, 0, size - got);
    return got < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct pd_descriptor_vfs *vfs = owner_of(file);
    if (!pd_write_at(vfs->fd, bytes, size, offset))
        return failure(vfs);
    if (vfs->syncer && (vfs->unsynced += size) >= SYNC_STEP && !vfs->is_syncing) {
        vfs->is_syncing = true;
        vfs->unsynced = 0;
        perfdata_error_free(pd_pool_submit(vfs->syncer, &vfs->queue, &vfs->job));
    }
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(owner_of(file)->fd, size) ? failure(owner_of(file)) : SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = lseek(owner_of(file)->fd, 0, SEEK_END);
    return *size < 0 ? failure(owner_of(file)) : SQLITE_OK;
}

/* Nobody else can see the file, and its owner syncs it. */
static int give_zero(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static int ignore(sqlite3_file *file, int argument)
{
    (void)file, (void)argument;
    return SQLITE_OK;
}

static int is_reserved(sqlite3_file *file, int *reserved)
{
    *reserved = 0;
    return give_zero(file);
}

static int control(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = give_zero,
        .xRead = read_file,
        .xWrite = write_file,
        .xTruncate = truncate_file,
        .xFileSize = file_size,
        .xSync = ignore,
        .xLock = ignore,
        .xUnlock = ignore,
        .xCheckReservedLock = is_reserved,
        .xFileControl = control,
        .xSectorSize = give_zero,
        .xDeviceCharacteristics = give_zero,
    };
    sqlite3_vfs *usual = ((struct pd_descriptor_vfs *)vfs)->usual;
    if (!(flags & SQLITE_OPEN_MAIN_DB)) /* temporary tables and sorts have files without names */
        return name ? SQLITE_CANTOPEN : usual->xOpen(usual, NULL, file, flags, granted);
    *(struct file *)file = (struct file){{&methods}, (struct pd_descriptor_vfs *)vfs};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int exists(sqlite3_vfs *vfs, const char *name, int flags, int *result)
{
    (void)vfs, (void)name, (void)flags;
    *result = 0;
    return SQLITE_OK;
}

perfdata_error *pd_descriptor_vfs_open(int fd, bool syncs_early, struct pd_descriptor_vfs **result,
                                       sqlite3 **sql)
{
    sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
    TRY_ALLOC(usual);
    struct pd_descriptor_vfs *vfs = *result = malloc(sizeof *vfs);
    TRY_ALLOC(vfs);
    *vfs =
        (struct pd_descriptor_vfs){.vfs = *usual, .usual = usual, .fd = fd, .job.run = sync_early};
    snprintf(vfs->name, sizeof vfs->name, "perfdata-%d", fd);
    vfs->vfs.zName = vfs->name;
    vfs->vfs.szOsFile = MAX(usual->szOsFile, (int)sizeof(struct file));
    vfs->vfs.xOpen = open_file;
    vfs->vfs.xAccess = exists;
    sqlite3_vfs_register(&vfs->vfs, false);
    if (syncs_early)
        TRY(pd_pool_create(1, SIZE_MAX, &vfs->syncer));
    if (sqlite3_open_v2("/unnamed", sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs->name))
        return pd_sql_error(*sql);
    return NULL;
}

void pd_descriptor_vfs_free(struct pd_descriptor_vfs *vfs)
{
    if (!vfs)
        return;
    pd_pool_free(vfs->syncer);
    sqlite3_vfs_unregister(&vfs->vfs);
    free(vfs);
}
