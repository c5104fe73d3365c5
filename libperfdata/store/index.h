/* The index of a recording: the tables that make questions fast, and that follow from the others.
 *
 *     _packs                the recording in the form that a snapshot is loaded from
 *     _sampled, _presence   which stacks have which functions, for the view stack_functions
 *     _totals, _calls       the cost of each function, and of each call
 *
 * This writes the packs: blocks of samples as they fill, and the profile once it has names.
 * store/census.h makes the others. */
#ifndef PD_STORE_INDEX_H
#define PD_STORE_INDEX_H

#include "model/sink.h"
#include "store/pack.h"
#include "store/writer.h"

/* Set the first members and zero the rest. */
struct pd_index {
    struct pd_writer *writer;
    struct pd_ids *ids;
    const struct pd_sink *sink; /* has the recording and its weights */

    struct pd_map interrupts;             /* the stacks of the wake-ups that came in one */
    struct pd_map uninterruptible;        /* the stacks of such sleeps */
    struct pd_samples samples, intervals; /* those not yet written */
};

perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample);

/* Once all frames have names. */
perfdata_error *pd_index_finish(struct pd_index *index, const struct pd_name_ids *names);

void pd_index_free(struct pd_index *index);

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids);

#endif
