/* The largest tables of a new database, written as pages of SQLite's file format.
 *
 * Inserting a short row costs SQLite some ten times what it costs to encode it, and a recording has
 * millions. Where rows come in the order of their key, into a table that is empty,
 * a B-tree can be made from left to right: fill leaves, and put the levels above them at the end.
 *
 * SQLite writes the other tables to the same file meanwhile. The two take turns as two programs
 * would: its transaction is committed, pages are added at the end, and a new one begins. So this is
 * only for a file that nobody else sees yet, and that is thrown away on failure.
 *
 * The format is that of https://www.sqlite.org/fileformat2.html. */
#pragma once

#include "store/schema/sql.h"

struct pd_pages;
struct pd_btree;

/* The connection must be in a transaction, and is in one after each call that succeeds. Its file
 * must be one of store/file/descriptor_vfs.h, with no journal and no auto_vacuum. */
perfdata_error *pd_pages_create(sqlite3 *sql, struct pd_pages **pages);
void pd_pages_free(struct pd_pages *pages);

/* What a table's rows are in the order of. */
struct pd_page_key {
    enum {
        PD_KEY_FIRST_COLUMNS, /* of a table WITHOUT ROWID */
        PD_KEY_ROWID_COLUMN,  /* its INTEGER PRIMARY KEY */
        PD_KEY_HIDDEN_ROWID,
    } kind;
    size_t column;
    const char *index; /* its only one, or NULL; it is of the first column, which never falls */
};

/* The tree lives as long as `pages`. */
perfdata_error *pd_pages_open_table(struct pd_pages *pages, const char *name,
                                    struct pd_page_key key, struct pd_btree **tree);

/* A row has all the table's columns, none of them real, and takes under an eighth of a page. Its
 * key is above those of the rows before it. */
perfdata_error *pd_btree_add(struct pd_btree *tree, const struct pd_value *row, size_t width);

/* Makes the rows appear in their tables. No more can be added. */
perfdata_error *pd_pages_finish(struct pd_pages *pages);
