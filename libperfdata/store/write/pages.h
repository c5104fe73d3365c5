/* The largest tables, written as pages of SQLite's file format.
 *
 * Inserting a short row costs SQLite some ten times what it costs to encode it, and a recording has
 * millions. Where rows come in the order of their key, after all that the table has, a B-tree can
 * be extended from left to right: fill leaves, and add to the levels above them at the end. Only
 * the last page of each level is written again.
 *
 * SQLite writes the other tables to the same file meanwhile, as store/file/page_file.h says. It
 * must not use an open table until the pages are finished. */
#pragma once

#include "store/schema/sql.h"

struct pd_pages;
struct pd_btree;

/* The connection must be in a transaction, and is in one after each call that succeeds. The caller
 * frees the pages even on failure. */
perfdata_error *pd_pages_create(sqlite3 *sql, struct pd_pages **pages);
void pd_pages_free(struct pd_pages *pages);

/* The table's primary key is its first columns, which are integers; or its rowid, as any column. If
 * it has none it may have an `index` of its first column, which then never falls.
 *
 * The tree lives as long as `pages`. It is NULL if the rows must be inserted instead, as when the
 * user has given the table an index or a trigger. */
perfdata_error *pd_pages_open_table(struct pd_pages *pages, const char *name, const char *index,
                                    struct pd_btree **tree);

/* A row has all the table's columns. Fails unless its key is above those of all others, and its
 * first column above those that the table had. */
perfdata_error *pd_btree_add(struct pd_btree *tree, const struct pd_value *row, size_t width);

/* Makes the rows appear in their tables. No more can be added. */
perfdata_error *pd_pages_finish(struct pd_pages *pages);
