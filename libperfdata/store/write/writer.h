/* Inserting rows in batches, on a thread of their own. Create it, add rows, flush before any other
 * use of the connection, and finish. Each table keeps the order of its rows. */
#pragma once

#include "store/schema/tables.h"

struct pd_writer;

struct pd_writer_options {
    /* Above 1, it has a thread, and the connection is that thread's from each row that is added
     * until the next flush returns. */
    unsigned jobs;
    /* Only new recordings are written, and the file suits store/write/pages.h. Its largest tables
     * cannot be used until the writer finishes. */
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

/* Rows can also be made on the writer's thread, which spares the caller's their cost, and a copy.
 * A table gets all its rows in this way, or none. Their text is valid, and `ids` does not count
 * them. */
struct pd_row_output;
typedef perfdata_error *pd_row_maker(const void *context, struct pd_row_output *output);

/* Has `make` called in its turn, and takes over `context`, which is from malloc(). */
perfdata_error *pd_writer_make(struct pd_writer *writer, const struct pd_ids *ids,
                               pd_row_maker *make, void *context);

perfdata_error *pd_make_row(struct pd_row_output *output, enum pd_table table,
                            const struct pd_value *row);

/* The same for the struct of a row. */
#define PD_MAKE(output, table, ...)                                                                \
    pd_make_row(output, table, (const struct pd_value *)&(__VA_ARGS__))

/* Has a function called on the connection in its turn. */
perfdata_error *pd_writer_run(struct pd_writer *writer, perfdata_error *(*function)(sqlite3 *sql));

/* Waits until all makers have ended. */
perfdata_error *pd_writer_wait(struct pd_writer *writer);

/* Waits until all rows are in. */
perfdata_error *pd_writer_flush(struct pd_writer *writer);

/* To be called once, after the last flush. */
perfdata_error *pd_writer_finish(struct pd_writer *writer);
