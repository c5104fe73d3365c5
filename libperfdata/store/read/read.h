/* From the rows of a stored recording back into the model.
 *
 * The database is untrusted. Every id is checked here, so later stages index without checking, and
 * all text is made valid UTF-8. Memory follows the rows that exist, not the ids that they claim.
 * The caller frees the recording even on failure. */
#pragma once

#include "model/snapshot.h"
#include "store/schema/pack.h"
#include "store/schema/tables.h"

/* Set the first members. The recording's profile has only its items numbered 0. */
struct pd_stored {
    sqlite3 *sql;
    struct pd_recording *recording;
    struct pd_row_readers *readers; /* may be NULL */

    struct pd_ids ids;
};

/* The first step, and a quick one: the ids, the description, the events and the objects. */
perfdata_error *pd_read_outline(struct pd_stored *stored, int64_t recording_id);

/* What the search for the objects' files needs. */
perfdata_error *pd_read_identities(const struct pd_stored *stored);

/* The frames, the stacks and the names. A snapshot of format 2 has a quicker way, in pack.h. */
perfdata_error *pd_read_profile(const struct pd_stored *stored);

/* The text of a profile's functions and paths, of which it has only the ids. */
perfdata_error *pd_read_names(const struct pd_stored *stored, const struct pd_name_ids *ids);

/* Visits the rows of PD_SAMPLES or PD_INTERVALS in the order of their ids. */
typedef perfdata_error *pd_sample_fn(void *context, const struct pd_sample *sample);
perfdata_error *pd_read_samples(const struct pd_stored *stored, enum pd_table table,
                                pd_sample_fn *visit, void *context);
