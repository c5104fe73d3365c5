/* The sink that writes a recording into a database. Samples and stacks go to the writer as they
 * come. Frames, locations and objects wait for the names, as does the rest of the index. */
#pragma once

#include "model/sink.h"
#include "store/schema/pack.h"
#include "store/write/store.h"
#include "store/write/writer.h"

/* The index of a recording: the tables that make questions fast, and that follow from the others.
 *
 *     _packs                the recording in the form that a snapshot is loaded from
 *     _sampled, _presence   which stacks have which functions, for the view stack_functions
 *     _totals, _calls       the cost of each function, and of each call
 *     _overlaps             what makes one total of those of a function's copies
 *
 * This writes the packs: blocks of samples as they fill, and the profile once it has names.
 * store/write/function_totals.h makes the others. */

/* Set the first members and zero the rest. */
struct pd_index {
    struct pd_writer *writer;
    struct pd_ids *ids;
    const struct pd_sink *sink; /* has the recording and its stack costs */

    struct pd_map interrupts;      /* the stacks of the wake-ups that came in one */
    struct pd_map uninterruptible; /* the stacks of such sleeps */
    struct pd_samples samples;     /* those not yet written */
    pd_sample_list intervals; /* all, since they come as they end and are written as they began */
};

perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample);

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids);

/* All zero is unused. It must not move. */
struct pd_saver {
    struct pd_sink sink;
    struct pd_recording recording;
    struct pd_store *store;
    struct pd_ids ids;
    struct pd_index index;
    size_t frames_written;
    bool has_new_intervals;        /* those of the index have no rows yet */
    struct pd_sample_queue *queue; /* that is being filled, or NULL */
};

/* Makes the sink of a new recording, which has its id from now on. Freeing undoes a failure too. */
perfdata_error *pd_saver_begin(struct pd_saver *saver, struct pd_store *store);
void pd_saver_free(struct pd_saver *saver);

/* Notes that the recording owns its ids in a table, which are now the last there. */
perfdata_error *pd_saver_reserve_ids(struct pd_saver *saver, enum pd_table table);
