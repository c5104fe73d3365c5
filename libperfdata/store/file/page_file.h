/* Reading, allocating and writing the pages of a database that SQLite has open.
 *
 * The two take turns as two programs would: SQLite's transaction is committed, pages are written,
 * and a new one begins. So this is only for a file whose commits nobody else sees: one of
 * store/file/descriptor_vfs.h or store/file/staging.h. */
#pragma once

#include "base/vec.h"
#include "store/schema/sql.h"

/* All zero is closed. */
struct pd_page_file {
    sqlite3 *sql;
    sqlite3_file *file;
    size_t page_size;
    VEC(uint32_t) spare; /* pages to allocate first; the caller adds them, and must use all */

    /* During a turn. */
    uint8_t *first_page, *trunk; /* of the file, and of its list of free pages */
    uint32_t trunk_number;       /* 0 until it is read */
};

/* The connection must be in a transaction, with no journal. `*is_plain` tells whether the database
 * is as perfdata makes them: in UTF-8, without auto_vacuum, and with no bytes reserved in a page.
 * No page of another may be written. */
perfdata_error *pd_page_file_open(struct pd_page_file *file, sqlite3 *sql, bool *is_plain);
void pd_page_file_close(struct pd_page_file *file);

perfdata_error *pd_page_turn_begin(struct pd_page_file *file);
perfdata_error *pd_page_turn_end(struct pd_page_file *file);

/* The rest are for use in a turn. */

perfdata_error *pd_read_page(const struct pd_page_file *file, uint32_t number, uint8_t *bytes);

/* Takes free pages before it makes the file longer. */
perfdata_error *pd_allocate_page(struct pd_page_file *file, uint32_t *number);

/* Each goes to the page of its number. */
perfdata_error *pd_write_pages(const struct pd_page_file *file, const uint8_t *bytes,
                               const uint32_t *numbers, size_t count);
