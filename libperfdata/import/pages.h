/* The resident pages of each address space, and the sample that brought each page in.
 *
 * A space has page tables, as in the kernel. A fork shares them, so that it is quick and a shared
 * page counts once. When the last space drops a page, the sink gets a row with its two times. It
 * takes about 30 bytes for each page that is resident. */
#pragma once

#include "model/sink.h"

enum { PD_PAGES_IN_TABLE = 512 };

struct pd_page {
    uint64_t time;
    uint32_t sample; /* its number; in a free entry, the next free one */
    uint32_t weight; /* how many pages it stands for, where only some faults were sampled */
    uint32_t users;  /* the tables that have it */
    bool is_of_file;
};

/* All zero is empty. */
struct pd_page_tables {
    struct pd_map tables; /* by the number of a page, over PD_PAGES_IN_TABLE */
    uint64_t count;       /* the pages' weights */
};

/* Set the first members and zero the rest. */
struct pd_resident_pages {
    struct pd_sink *sink;
    uint64_t page_size;

    uint64_t now; /* when pages are dropped; 0 after the recording */
    bool at_exit; /* they were never freed */
    VEC(struct pd_page) pages;
    uint32_t first_free;
    struct pd_resident_row row; /* which is not written while its pages are still being dropped */
    int64_t written;
};

/* Pages are given by their numbers, and a range ends before `end`. */

enum pd_page_state { PD_PAGE_ABSENT, PD_PAGE_SHARED, PD_PAGE_OWN };
enum pd_page_state pd_page_state(const struct pd_resident_pages *pages,
                                 const struct pd_page_tables *space, uint64_t number);

/* Replaces the page that is there. */
perfdata_error *pd_pages_set(struct pd_resident_pages *pages, struct pd_page_tables *space,
                             uint64_t number, struct pd_page page);

/* Sets at most `*most` absent pages of a range, and lowers that by their number. */
perfdata_error *pd_pages_fill(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, struct pd_page page, uint64_t *most);

/* Drops at most so many pages of a range. */
perfdata_error *pd_pages_drop(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, uint64_t most);

perfdata_error *pd_pages_move(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, uint64_t to);

/* An empty `child` gets all pages but those of files, which it has to fault in again. */
perfdata_error *pd_pages_fork(struct pd_resident_pages *pages, const struct pd_page_tables *parent,
                              struct pd_page_tables *child);

/* Drops all pages, and leaves the space empty even on failure. */
perfdata_error *pd_pages_clear(struct pd_resident_pages *pages, struct pd_page_tables *space);

/* Ends memory that has no place in any table, because it is not known which pages it is. */
perfdata_error *pd_pages_end_unexplained(struct pd_resident_pages *pages, struct pd_page page);

perfdata_error *pd_pages_flush(struct pd_resident_pages *pages);

void pd_page_tables_free(struct pd_page_tables *space);
