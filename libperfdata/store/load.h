/* Snapshots of the recordings of a database. The caller releases them. */
#ifndef PD_STORE_LOAD_H
#define PD_STORE_LOAD_H

#include "store/handle.h"

/* Only the description, the events and the objects, which is quick. */
perfdata_error *pd_load_outline(perfdata_db *db, int64_t recording_id,
                                const struct pd_snapshot **snapshot);

/* All of it. The handle keeps the last few, so questions about one recording share one snapshot. */
perfdata_error *pd_load_snapshot(perfdata_db *db, int64_t recording_id, struct pd_stop stop,
                                 const struct pd_snapshot **snapshot);

#endif
