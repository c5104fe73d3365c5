/* The paths, functions and contents that all recordings of a database share, so that a long history
 * of one program has each once. Names and hashes are read into memory when a change begins. */
#ifndef PD_STORE_DICTIONARY_H
#define PD_STORE_DICTIONARY_H

#include "model/profile.h"
#include "store/writer.h"

/* Set the first member and zero the rest. */
struct pd_dictionary {
    struct pd_writer *writer; /* gets the new ones */

    struct pd_strings texts;
    struct pd_map paths, functions; /* ids, by the numbers of their texts */
    struct pd_map contents;         /* ids, by hash */
    int64_t last_path_id, last_function_id, last_content_id;
};

perfdata_error *pd_dictionary_read(struct pd_dictionary *dictionary, sqlite3 *sql);

/* The id of a NULL path is 0. A function's object and name may both be NULL. */
perfdata_error *pd_path_id(struct pd_dictionary *dictionary, const char *path, int64_t *id);
perfdata_error *pd_function_id(struct pd_dictionary *dictionary, const char *object,
                               const struct pd_function *function, int64_t *id);

/* The id of anything but a blob is 0. */
perfdata_error *pd_content_id(struct pd_dictionary *dictionary, struct pd_value bytes, int64_t *id);

void pd_dictionary_free(struct pd_dictionary *dictionary);

/* Deletes those that no recording uses any more. No dictionary may be in use after that. */
perfdata_error *pd_dictionary_sweep(sqlite3 *sql);

#endif
