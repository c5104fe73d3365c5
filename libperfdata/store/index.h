/* The index of a recording: the tables that make questions fast, and that follow from the others.
 *
 *     _packs                the recording in the form that a snapshot is loaded from
 *     _sampled, _presence   which stacks have which functions, for the view stack_functions
 *     _totals, _calls       the cost of each function, and of each call
 *
 * What needs no names is written as the samples come. The rest takes one walk of each sampled stack
 * to its root. */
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

    struct pd_samples samples, intervals; /* those not yet written */
    size_t weights_seen;
    VEC(struct pd_stack_block) blocks;
};

/* To be called after the sample is in the weights. */
perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample);

/* Once all frames have names. */
perfdata_error *pd_index_finish(struct pd_index *index, const struct pd_name_ids *names);

void pd_index_free(struct pd_index *index);

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids);

#endif
