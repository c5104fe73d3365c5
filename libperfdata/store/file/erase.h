/* Erasing what a database's file holds but does not use, by SQLite's documented file format.
 *
 * SQLite's secure_delete is not enough: rows leave copies behind whenever they move between pages.
 * Only bytes that mean nothing are changed, so erasing needs no journal, and no room. */
#pragma once

#include "store/file/staging.h"

/* Sets `is_free`, which is by page, for the pages that the staged change leaves without a use. */
perfdata_error *pd_find_free_pages(struct pd_staging *staging, bool *is_free);

/* The database as it was committed, under its exclusive lock. */
struct pd_eraser {
    int fd;
    uint32_t page_size, pages;
    uint64_t visits; /* which a cycle makes too many */
};

/* These return false with errno set on failure; EUCLEAN means that the file is damaged. */

/* Gives their room back to the file system, where that has a way. */
bool pd_erase_free_pages(const struct pd_eraser *eraser, const bool *is_free);

/* Erases the gaps in the pages of a table or an index, all of which it reads. */
bool pd_erase_in_tree(struct pd_eraser *eraser, uint32_t root);
