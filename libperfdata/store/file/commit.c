#include "store/file/commit.h"

#include "base/file.h"
#include "store/file/erase.h"
#include "store/file/journal.h"

#include <errno.h>
#include <fcntl.h>

enum { RUN_BYTES = 1 << 19 };

struct writing {
    const struct pd_commit *commit;
    struct pd_staging *staging;
    struct pd_journal journal;
    bool *is_free; /* by page */
    uint8_t *page; /* has room for a run of them */
};

/* Closing any descriptor of a file ends all of the process's locks on it. So ours is open only
 * while no other connection can have one, and nothing follows its closing. */
static void free_writing(struct writing *writing)
{
    pd_close_descriptor(&writing->journal.fd);
    VEC_FREE(&writing->journal.pages);
    free(writing->is_free);
    free(writing->page);
}

perfdata_error *pd_cannot_change(const char *path, int number, const char *how_exactly,
                                 uint64_t bytes)
{
    if (number != ENOSPC && number != EDQUOT)
        return pd_system_error(number, "cannot write %s", path);
    return pd_error(PERFDATA_ERROR_SYSTEM,
                    "the disk of %s is full, so nothing was changed; this needs %s %llu MB of free "
                    "space there",
                    path, how_exactly, (unsigned long long)howmany(bytes, 1000000));
}

static perfdata_error *lock_and_open(struct writing *writing)
{
    const struct pd_staging *staging = writing->staging;
    struct pd_lock_wait *wait = writing->commit->wait;
    int status;
    wait->began = 0;
    while ((status = staging->usual_methods->xLock(staging->database, SQLITE_LOCK_EXCLUSIVE)) ==
           SQLITE_BUSY)
        TRY(pd_wait_a_little(wait));
    writing->journal.fd = status ? -1 : open(staging->path, O_RDWR | O_CLOEXEC);
    int number = status ? ENOLCK : errno;
    if (pd_was_replaced(writing->commit->sql))
        return pd_error(PERFDATA_ERROR_SYSTEM, "%s was replaced meanwhile; try again", wait->path);
    return writing->journal.fd < 0 ? pd_system_error(number, "cannot write %s", wait->path) : NULL;
}

static bool is_written(const struct writing *writing, uint32_t page)
{
    return page <= writing->staging->pages && !writing->is_free[page] &&
           pd_is_staged(writing->staging, page);
}

static perfdata_error *plan(struct writing *writing)
{
    struct pd_staging *staging = writing->staging;
    TRY_ALLOC(writing->page = malloc(RUN_BYTES));
    TRY_ALLOC(writing->is_free = calloc((size_t)staging->pages + 1, sizeof *writing->is_free));
    TRY(pd_find_free_pages(staging, writing->is_free));
    for (uint32_t page = 1; page <= staging->old_pages; page++)
        if (page == 1 || is_written(writing, page))
            TRY(VEC_PUSH(&writing->journal.pages, page));
    return NULL;
}

static perfdata_error *restrict_readers(const struct writing *writing)
{
    struct pd_readers readers = pd_readers_of(writing->staging->path);
    if (pd_readers_include(writing->commit->readers, readers))
        return NULL;
    pd_readers_limit(&readers, writing->commit->readers);
    if (pd_readers_apply(readers, writing->journal.fd))
        return NULL;
    return pd_system_error(errno, "cannot make %s as private as what is added to it (chmod)",
                           writing->commit->wait->path);
}

static off_t offset_of(const struct writing *writing, uint32_t page)
{
    return (off_t)(page - 1) * writing->staging->page_size;
}

static bool write_page(const struct writing *writing, uint32_t page, bool is_marked)
{
    if (!pd_staging_read(writing->staging, page, writing->page))
        return false;
    if (is_marked)
        writing->page[PD_READ_VERSION_OFFSET] = PD_UNFINISHED_VERSION;
    return pd_write_at(writing->journal.fd, writing->page, writing->staging->page_size,
                       offset_of(writing, page));
}

/* The disk starts on each run of pages while the next is copied. */
static bool write_new_pages(const struct writing *writing)
{
    struct pd_staging *staging = writing->staging;
    for (uint32_t first = staging->old_pages + 1, end; first <= staging->pages;
         first = MAX(end, first + 1)) {
        for (end = first; end - first < RUN_BYTES / staging->page_size && is_written(writing, end);)
            end++;
        size_t size = (size_t)(end - first) * staging->page_size;
        for (uint32_t page = first; page < end; page++)
            if (!pd_staging_read(staging, page,
                                 writing->page + offset_of(writing, page - first + 1)))
                return false;
        if (!pd_write_at(writing->journal.fd, writing->page, size, offset_of(writing, first)))
            return false;
        if (size == RUN_BYTES) /* fsync() reports any failure */
            sync_file_range(writing->journal.fd, offset_of(writing, first), RUN_BYTES,
                            SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

/* All that can fail for want of room comes first, while the database is still whole without its
 * journal. A page that was free may be a hole in the file. */
static bool prepare(const struct writing *writing)
{
    const struct pd_staging *staging = writing->staging;
    int fd = writing->journal.fd;
    VEC_FOREACH (page, &writing->journal.pages)
        if (fallocate(fd, 0, offset_of(writing, *page), staging->page_size) && errno != EOPNOTSUPP)
            return false;
    if (!pd_journal_write(&writing->journal, writing->page))
        return false;
    return write_new_pages(writing) &&
           !ftruncate(fd, offset_of(writing, MAX(staging->pages, staging->old_pages) + 1));
}

static bool overwrite(const struct writing *writing)
{
    VEC_FOREACH (page, &writing->journal.pages)
        if (!write_page(writing, *page, *page == 1))
            return false;
    return write_page(writing, 1, false) && !fsync(writing->journal.fd) &&
           pd_journal_remove(writing->staging->path);
}

static perfdata_error *give_up(const struct writing *writing, int number)
{
    const struct pd_staging *staging = writing->staging;
    (void)!ftruncate(writing->journal.fd, offset_of(writing, staging->old_pages + 1));
    pd_journal_remove(staging->path);
    return pd_cannot_change(writing->commit->wait->path, number, "up to",
                            pd_staging_bytes(staging) + pd_journal_bytes(&writing->journal) +
                                (uint64_t)staging->slot_count * staging->page_size);
}

static perfdata_error *erase_unused(const struct writing *writing)
{
    const struct pd_staging *staging = writing->staging;
    struct pd_eraser eraser = {writing->journal.fd, staging->page_size, staging->pages};
    bool is_erased = !ftruncate(eraser.fd, offset_of(writing, staging->pages + 1)) &&
                     pd_erase_free_pages(&eraser, writing->is_free);
    VEC_FOREACH (root, &writing->commit->erased_trees)
        is_erased = is_erased && pd_erase_in_tree(&eraser, *root);
    /* Only a change that removes something has promised to erase it. */
    if (!writing->commit->erased_trees.count || (is_erased && !fsync(eraser.fd)))
        return NULL;
    if (errno == EUCLEAN)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "the change is done, but %s is damaged, so what it removed may still be in "
                        "the file; import the other recordings again into a new database",
                        writing->commit->wait->path);
    return pd_system_error(errno,
                           "the change is done, so do not repeat it; but what it removed may still "
                           "be in the file until you run `sqlite3 %s VACUUM`, as erasing it failed",
                           writing->commit->wait->path);
}

perfdata_error *pd_commit(const struct pd_commit *commit)
{
    struct pd_staging *staging = commit->staging;
    AUTO(free_writing)
    struct writing writing = {.commit = commit,
                              .staging = staging,
                              .journal = {.path = staging->path,
                                          .fd = -1,
                                          .page_size = staging->page_size,
                                          .old_pages = staging->old_pages}};
    TRY(plan(&writing));
    TRY(lock_and_open(&writing));
    TRY(restrict_readers(&writing));
    if (!prepare(&writing))
        return give_up(&writing, errno);
    if (!overwrite(&writing))
        return pd_system_error(errno, "cannot write %s", commit->wait->path);
    return erase_unused(&writing);
}
