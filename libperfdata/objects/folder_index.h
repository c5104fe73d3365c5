/* The ELF files that lie directly in some folders, by build id, so that a file is found whatever it
 * is called. The folders are read when the first file is asked for. Any thread may ask. */
#ifndef PD_OBJECTS_FOLDER_INDEX_H
#define PD_OBJECTS_FOLDER_INDEX_H

#include "format/header.h"

#include <pthread.h>

/* Set the first members and zero the rest. */
struct pd_folder_index {
    const char *const *folders; /* ends in NULL, or is NULL */
    pthread_mutex_t lock;

    bool was_read;
    VEC(struct pd_indexed_file) files;
    struct pd_arena arena;
};

/* Sets `*path` to the file with that id, or to NULL. Of several, it is one with debug information
 * if `debug`, and else one with code. */
perfdata_error *pd_folder_index_find(struct pd_folder_index *index, const struct pd_build_id *id,
                                     bool debug, const char **path);

void pd_folder_index_free(struct pd_folder_index *index);

#endif
