/* One change to a database, which is made whole or not at all: an import, new names, an edit. */
#ifndef PD_STORE_CHANGE_H
#define PD_STORE_CHANGE_H

#include "store/store.h"
#include "store/target.h"
#include "store/upgrade.h"

/* Set the first members, and those of the target but its `wait`. Zero the rest. */
struct pd_change {
    struct pd_target target;
    perfdata_progress_fn *progress; /* the caller's, or NULL */
    void *context;
    const char *subject; /* the path that its progress is told of */
    unsigned jobs;       /* threads for the work; 0 or 1 starts none */

    struct pd_store store;
};

/* Opens or creates the database, and upgrades it. */
perfdata_error *pd_change_begin(struct pd_change *change);

/* The same for one that must exist. */
perfdata_error *pd_change_begin_existing(struct pd_change *change, const char *path);

/* For a long step that has no progress to tell of, but can be cancelled. */
struct pd_pulse pd_change_pulse(struct pd_change *change);

/* To be called whatever came of beginning. Commits, unless there is an `error`, which it then
 * returns. If `db` is not NULL it gets a handle to the result. */
perfdata_error *pd_change_end(struct pd_change *change, perfdata_error *error, perfdata_db **db);

#endif
