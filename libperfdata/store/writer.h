/* Inserting rows in batches, on a thread of their own. Each table keeps the order of its rows. */
#ifndef PD_STORE_WRITER_H
#define PD_STORE_WRITER_H

#include "store/tables.h"

struct pd_writer;

/* The connection must be in a transaction. If `threaded`, it is the writer's from each row that is
 * added until pd_writer_flush() returns. The caller frees the writer even on failure. */
perfdata_error *pd_writer_create(sqlite3 *sql, bool threaded, struct pd_writer **writer);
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

/* Waits until all rows are in. */
perfdata_error *pd_writer_flush(struct pd_writer *writer);

#endif
