/* The rollback journal of a commit, in SQLite's documented format, so that any program with SQLite
 * undoes a commit that was killed.
 *
 * SQLite finds a journal by its name. A connection that is still open on an earlier database of the
 * same name takes the journal for its own, and deletes it. So the journal has a second name, and
 * while pages are overwritten the first one has a mark that makes SQLite refuse the file. A marked
 * database without a journal gets it back from the second name. */
#pragma once

#include "base/vec.h"
#include "store/schema/sql.h"

/* The mark is a version that no SQLite can read, in the byte of the header that says so. */
enum { PD_READ_VERSION_OFFSET = 19, PD_UNFINISHED_VERSION = 0x70 };

struct pd_journal {
    const char *path; /* of the database */
    int fd;           /* likewise */
    uint32_t page_size;
    uint32_t old_pages;
    VEC(uint32_t) pages; /* that the commit overwrites */
};

uint64_t pd_journal_bytes(const struct pd_journal *journal);

/* Saves those pages as they are, durably. Returns false with errno set on failure. */
bool pd_journal_write(const struct pd_journal *journal, uint8_t *buffer);

/* Removes the journal of the database at `path`, and so commits. Returns false with errno set on
 * failure. */
bool pd_journal_remove(const char *path);

/* To be called on a new connection, before it has a busy handler. */
void pd_journal_recover(sqlite3 *sql);
