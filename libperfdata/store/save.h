/* The sink that writes a recording into a database. */
#ifndef PD_STORE_SAVE_H
#define PD_STORE_SAVE_H

#include "store/index.h"
#include "store/store.h"

/* All zero is unused. It must not move. */
struct pd_saver {
    struct pd_sink sink;
    struct pd_recording recording;
    struct pd_store *store;
    struct pd_ids ids;
    struct pd_index index;
    size_t frames_written;
    struct pd_sample_queue *queue; /* that is being filled, or NULL */
};

/* Makes the sink of a new recording, which has its id from now on. Freeing undoes a failure too. */
perfdata_error *pd_saver_begin(struct pd_saver *saver, struct pd_store *store);
void pd_saver_free(struct pd_saver *saver);

/* Notes that the recording owns its ids in a table, which are now the last there. */
perfdata_error *pd_saver_claim(struct pd_saver *saver, enum pd_table table);

#endif
