/* A database that is open for writing recordings, inside a transaction: open, save, flush, close.
 * All recordings share its paths, functions and contents, so opening reads their names into memory.
 */
#pragma once

#include "model/profile.h"
#include "store/write/fields.h"

/* Set the first member and zero the rest. */
struct pd_dictionary {
    struct pd_writer *writer; /* gets the new ones */

    struct pd_strings texts;
    struct pd_map paths, functions; /* ids, by the numbers of their texts */
    struct pd_map contents;         /* ids, by hash */
    int64_t last_path_id, last_function_id, last_content_id;
};

/* The id of a NULL path is 0. A function's object and name may both be NULL. */
perfdata_error *pd_path_id(struct pd_dictionary *dictionary, const char *path, int64_t *id);
perfdata_error *pd_function_id(struct pd_dictionary *dictionary, const char *object,
                               const struct pd_function *function, int64_t *id);

/* The id of anything but a blob is 0. */
perfdata_error *pd_content_id(struct pd_dictionary *dictionary, struct pd_value bytes, int64_t *id);

/* Deletes those that no recording uses any more. No dictionary may be in use after that. */
perfdata_error *pd_dictionary_sweep(sqlite3 *sql);

/* All zero is closed. */
struct pd_store {
    sqlite3 *sql; /* if the writer has a thread, to be used only after flushing it */
    struct pd_writer *writer;
    unsigned jobs;
    struct pd_dictionary dictionary;
    struct pd_field_writer fields;
    int64_t last_ids[PD_LAST_NUMBERED + 1]; /* the highest that recordings own */
    bool drops_command_line;                /* which has the arguments of the recorded command */
};

/* Closing undoes an opening that failed too. It leaves the connection open. */
perfdata_error *pd_store_open(struct pd_store *store, sqlite3 *sql,
                              struct pd_writer_options options);
void pd_store_close(struct pd_store *store);

/* Waits until all is written. */
perfdata_error *pd_store_flush(struct pd_store *store);
