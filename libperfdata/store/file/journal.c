#include "store/file/journal.h"

#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

enum { HEADER_SIZE = 512, RECORD_OVERHEAD = 8, CHECKSUM_STEP = 200 };

struct names {
    char first[PATH_MAX + 16], second[PATH_MAX + 16];
};

static struct names names_of(const char *path)
{
    struct names names;
    snprintf(names.first, sizeof names.first, "%s-journal", path);
    snprintf(names.second, sizeof names.second, "%s-journal2", path);
    return names;
}

uint64_t pd_journal_bytes(const struct pd_journal *journal)
{
    return HEADER_SIZE + (uint64_t)journal->pages.count * (journal->page_size + RECORD_OVERHEAD);
}

static bool write_header(const struct pd_journal *journal, int fd, uint32_t records, uint32_t nonce)
{
    uint8_t header[HEADER_SIZE] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
    const uint32_t fields[] = {records, nonce, journal->old_pages, HEADER_SIZE, journal->page_size};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        pd_store(header + 8 + 4 * i, 4, fields[i], true);
    return pd_write_at(fd, header, sizeof header, 0);
}

static bool write_record(const struct pd_journal *journal, int fd, size_t index, uint32_t nonce,
                         uint8_t *bytes)
{
    uint32_t size = journal->page_size, page = journal->pages.items[index], checksum = nonce;
    uint64_t place = HEADER_SIZE + (uint64_t)index * (size + RECORD_OVERHEAD);
    uint8_t before[4], after[4];
    errno = EIO;
    if (pd_read_at(journal->fd, bytes, size, (uint64_t)(page - 1) * size) != (ssize_t)size)
        return false;
    for (int at = (int)size - CHECKSUM_STEP; at > 0; at -= CHECKSUM_STEP)
        checksum += bytes[at];
    pd_store(before, 4, page, true);
    pd_store(after, 4, checksum, true);
    return pd_write_at(fd, before, 4, place) && pd_write_at(fd, bytes, size, place + 4) &&
           pd_write_at(fd, after, 4, place + 4 + size);
}

/* Whoever may write the database must be able to play it back, and no other may read it. */
static int create(const struct pd_journal *journal, const char *name)
{
    struct stat database;
    int fd = fstat(journal->fd, &database)
                 ? -1
                 : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return -1;
    (void)!fchown(fd, database.st_uid, -1);
    bool has_group = !fchown(fd, -1, database.st_gid);
    fchmod(fd, database.st_mode & DEFFILEMODE & ~(has_group ? 0 : S_IRWXG));
    return fd;
}

/* The records count only once they are all on the disk. */
bool pd_journal_write(const struct pd_journal *journal, uint8_t *buffer)
{
    struct names names = names_of(journal->path);
    uint32_t nonce = 0;
    (void)!getrandom(&nonce, sizeof nonce, GRND_NONBLOCK);
    unlink(names.second);
    unlink(names.first);
    AUTO_CLOSE int fd = create(journal, names.first);
    bool is_whole = fd >= 0 && write_header(journal, fd, 0, nonce);
    for (size_t i = 0; is_whole && i < journal->pages.count; i++)
        is_whole = write_record(journal, fd, i, nonce, buffer);
    if (!is_whole || fsync(fd) || !write_header(journal, fd, journal->pages.count, nonce) ||
        fsync(fd))
        return false;
    (void)!link(names.first, names.second); /* not every file system has links */
    pd_sync_folder(journal->path);
    return true;
}

bool pd_journal_remove(const char *path)
{
    struct names names = names_of(path);
    unlink(names.second);
    if (unlink(names.first))
        return errno == ENOENT;
    pd_sync_folder(path);
    return true;
}

/* Taking a writer's turn plays the journal back. Whatever is there after that is of no use. */
void pd_journal_recover(sqlite3 *sql)
{
    struct names names = names_of(sqlite3_db_filename(sql, "main"));
    sqlite3_file *file = NULL;
    uint8_t version = 0;
    if ((access(names.first, F_OK) && access(names.second, F_OK)) ||
        sqlite3_file_control(sql, "main", SQLITE_FCNTL_FILE_POINTER, &file))
        return;
    file->pMethods->xRead(file, &version, 1, PD_READ_VERSION_OFFSET);
    if (version == PD_UNFINISHED_VERSION)
        (void)!link(names.second, names.first);
    if (!sqlite3_exec(sql, "BEGIN IMMEDIATE", NULL, NULL, NULL) && !pd_was_replaced(sql))
        pd_journal_remove(sqlite3_db_filename(sql, "main"));
    sqlite3_exec(sql, "ROLLBACK", NULL, NULL, NULL);
}
