/* A database of this format that is open for writing recordings, inside a transaction. */
#ifndef PD_STORE_STORE_H
#define PD_STORE_STORE_H

#include "store/dictionary.h"

/* All zero is closed. */
struct pd_store {
    sqlite3 *sql; /* if the writer has a thread, to be used only after flushing it */
    struct pd_writer *writer;
    unsigned jobs;
    struct pd_dictionary dictionary;
    int64_t last_ids[PD_LAST_NUMBERED + 1]; /* the highest that recordings own */
    bool drops_command_line;                /* which has the arguments of the recorded command */
};

/* Closing undoes an opening that failed too. It leaves the connection open. */
perfdata_error *pd_store_open(struct pd_store *store, sqlite3 *sql,
                              struct pd_writer_options options);
void pd_store_close(struct pd_store *store);

/* Waits until all is written. */
perfdata_error *pd_store_flush(struct pd_store *store);

#endif
