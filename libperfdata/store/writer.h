/* Inserting rows in batches, on a thread of their own. Each table keeps the order of its rows. */
#ifndef PD_STORE_WRITER_H
#define PD_STORE_WRITER_H

#include "store/tables.h"

struct pd_writer;

struct pd_writer_options {
    /* Above 1, it has a thread, and the connection is that thread's from each row that is added
     * until the next flush returns. */
    unsigned jobs;
    /* The database suits store/pages.h. Its largest tables stay empty until the writer finishes. */
    bool in_pages;
};

/* The connection must be in a transaction. The caller frees the writer even on failure. */
perfdata_error *pd_writer_create(sqlite3 *sql, struct pd_writer_options options,
                                 struct pd_writer **writer);
void pd_writer_free(struct pd_writer *writer);

/* Adds a row of the recording that has `ids`, and raises their count to take it in. The values are
 * copied, and text is made valid UTF-8. */
perfdata_error *pd_writer_add(struct pd_writer *writer, enum pd_table table, struct pd_ids *ids,
                              const struct pd_value *row);

/* The same for the struct of a row. */
#define PD_WRITE(writer, table, ids, ...)                                                          \
    ({                                                                                             \
        __auto_type written = (__VA_ARGS__);                                                       \
        pd_writer_add(writer, table, ids, (const struct pd_value *)&written);                      \
    })

/* Rows for the writer's thread to make, which spares the caller's most of their cost. They hold no
 * text, and are numbered on from the recording's last row of the table. */
struct pd_items {
    const void *items; /* copied */
    size_t count, item_size;
    void (*make_row)(const void *item, int64_t number, struct pd_value *row);
};

/* A table gets all its rows in this way, or none. */
perfdata_error *pd_writer_add_items(struct pd_writer *writer, enum pd_table table,
                                    struct pd_ids *ids, struct pd_items items);

/* Waits until all rows are in. */
perfdata_error *pd_writer_flush(struct pd_writer *writer);

/* To be called once, after the last flush. */
perfdata_error *pd_writer_finish(struct pd_writer *writer);

#endif
