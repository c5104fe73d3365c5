#include "store/file/staging.h"

#include "base/file.h"

#include <errno.h>

enum { MEMORY_SIZE = 16 << 20 };

/* Most of the pages that a removal writes are all zero, and take no slot. */
#define NO_SLOT UINT64_MAX

static struct pd_staging *staging_of(const sqlite3_file *database)
{
    return CONTAINER_OF(database->pMethods, struct pd_staging, methods);
}

static int failure(struct pd_staging *staging)
{
    staging->error = staging->error ?: errno;
    return SQLITE_IOERR;
}

/* SQLite reads a page or a part of one. */
static int read_part(sqlite3_file *file, void *to, int size, sqlite3_int64 offset)
{
    struct pd_staging *staging = staging_of(file);
    uint64_t page = staging->page_size ? offset / staging->page_size + 1 : 0;
    uint64_t slot = pd_map_get(&staging->slots, page);
    if (!staging->page_size || (!slot && page <= staging->old_pages))
        return staging->usual_methods->xRead(file, to, size, offset);
    uint64_t place = (slot - 1) * staging->page_size + offset % staging->page_size;
    if (!slot || slot == NO_SLOT)
        memset(to, 0, size);
    else if (place < MEMORY_SIZE)
        memcpy(to, staging->memory + place, size);
    else if (pd_read_at(staging->overflow_fd - 1, to, size, place - MEMORY_SIZE) != size)
        return failure(staging);
    return SQLITE_OK;
}

/* Of consecutive slots. */
static int fill_slots(struct pd_staging *staging, uint64_t slot, const uint8_t *bytes, size_t size)
{
    uint64_t place = (slot - 1) * staging->page_size;
    size_t in_memory = place < MEMORY_SIZE ? MIN(size, MEMORY_SIZE - place) : 0;
    if (in_memory)
        memcpy(staging->memory + place, bytes, in_memory);
    if (in_memory == size)
        return SQLITE_OK;
    if (!staging->overflow_fd)
        staging->overflow_fd = 1 + pd_unlinked_file(staging->path, pd_folder_length(staging->path));
    return staging->overflow_fd && pd_write_at(staging->overflow_fd - 1, bytes + in_memory,
                                               size - in_memory, place + in_memory - MEMORY_SIZE)
               ? SQLITE_OK
               : failure(staging);
}

static bool find_slot(struct pd_staging *staging, uint32_t page, const void *bytes, uint64_t *slot)
{
    staging->pages = MAX(staging->pages, page);
    *slot = pd_map_get(&staging->slots, page);
    if (*slot && *slot != NO_SLOT)
        return true;
    *slot = pd_is_zero(bytes, staging->page_size) ? NO_SLOT : ++staging->slot_count;
    return !pd_map_set(&staging->slots, page, *slot);
}

/* SQLite writes one page at a time, and store/file/page_file.h many. */
static int write_pages(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct pd_staging *staging = staging_of(file);
    size_t page_size = staging->page_size, run = 0;
    if (!page_size)
        return staging->usual_methods->xWrite(file, bytes, size, offset);
    if (size % page_size)
        return SQLITE_IOERR_WRITE;
    uint64_t first_slot = 0;
    for (size_t done = 0;; done += page_size) {
        const uint8_t *page = (const uint8_t *)bytes + done;
        uint64_t slot = NO_SLOT;
        if (done < (size_t)size &&
            !find_slot(staging, (offset + done) / page_size + 1, page, &slot))
            return SQLITE_IOERR_NOMEM;
        if (run && slot != first_slot + run) {
            if (fill_slots(staging, first_slot, page - run * page_size, run * page_size))
                return SQLITE_IOERR;
            run = 0;
        }
        if (done == (size_t)size)
            return SQLITE_OK;
        if (slot != NO_SLOT && !run++)
            first_slot = slot;
    }
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    struct pd_staging *staging = staging_of(file);
    if (!staging->page_size)
        return staging->usual_methods->xTruncate(file, size);
    staging->pages = size / staging->page_size;
    return SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    const struct pd_staging *staging = staging_of(file);
    *size = (sqlite3_int64)staging->pages * staging->page_size;
    return staging->page_size ? SQLITE_OK : staging->usual_methods->xFileSize(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    const struct pd_staging *staging = staging_of(file);
    return staging->page_size ? SQLITE_OK : staging->usual_methods->xSync(file, flags);
}

static int lock_file(sqlite3_file *file, int level)
{
    const struct pd_staging *staging = staging_of(file);
    return staging->page_size ? SQLITE_OK : staging->usual_methods->xLock(file, level);
}

static int unlock_file(sqlite3_file *file, int level)
{
    const struct pd_staging *staging = staging_of(file);
    return staging->page_size ? SQLITE_OK : staging->usual_methods->xUnlock(file, level);
}

static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    struct pd_staging *staging = (struct pd_staging *)base;
    int status = staging->usual->xOpen(staging->usual, name, file, flags, granted);
    if (status || !(flags & SQLITE_OPEN_MAIN_DB))
        return status;
    staging->path = name;
    staging->database = file;
    staging->usual_methods = file->pMethods;
    sqlite3_io_methods *methods = &staging->methods;
    *methods = *file->pMethods;
    methods->iVersion = MIN(methods->iVersion, 2); /* a mapping would miss the staged pages */
    methods->xRead = read_part;
    methods->xWrite = write_pages;
    methods->xTruncate = truncate_file;
    methods->xFileSize = file_size;
    methods->xSync = sync_file;
    methods->xLock = lock_file;
    methods->xUnlock = unlock_file;
    file->pMethods = methods;
    return SQLITE_OK;
}

perfdata_error *pd_staging_register(struct pd_staging *staging)
{
    TRY_ALLOC(staging->usual = sqlite3_vfs_find(NULL));
    staging->vfs = *staging->usual;
    snprintf(staging->name, sizeof staging->name, "perfdata-staging-%p", (void *)staging);
    staging->vfs.zName = staging->name;
    staging->vfs.xOpen = open_file;
    TRY_ALLOC(!sqlite3_vfs_register(&staging->vfs, false));
    return NULL;
}

/* The journal is turned off only under the lock, as SQLite then plays back nobody else's either. */
perfdata_error *pd_staging_begin(struct pd_staging *staging, sqlite3 *sql)
{
    int64_t page_size, pages;
    TRY(pd_sql_integer(sql, &page_size, "PRAGMA main.page_size"));
    TRY(pd_sql_integer(sql, &pages, "PRAGMA main.page_count"));
    TRY_ALLOC(staging->memory = malloc(MEMORY_SIZE));
    staging->page_size = page_size;
    staging->old_pages = staging->pages = pages;
    sqlite3_db_config(sql, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    TRY(pd_sql_run(sql, "COMMIT; PRAGMA main.journal_mode = OFF; BEGIN IMMEDIATE"));
    sqlite3_db_config(sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    return NULL;
}

bool pd_staging_read(struct pd_staging *staging, uint32_t page, uint8_t *bytes)
{
    errno = EIO;
    return !read_part(staging->database, bytes, (int)staging->page_size,
                      (sqlite3_int64)(page - 1) * staging->page_size);
}

uint64_t pd_staging_bytes(const struct pd_staging *staging)
{
    uint64_t size = (uint64_t)staging->slot_count * staging->page_size;
    return size - MIN(size, MEMORY_SIZE);
}

void pd_staging_free(struct pd_staging *staging)
{
    if (staging->usual)
        sqlite3_vfs_unregister(&staging->vfs);
    if (staging->overflow_fd)
        close(staging->overflow_fd - 1);
    pd_map_free(&staging->slots);
    free(staging->memory);
}
