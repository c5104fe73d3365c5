/* Waiting for a database that another program has locked. Whoever asked for the work is told all
 * the while, and can end the wait. After ten minutes it ends by itself. */
#pragma once

#include "base/base.h"

/* Set the first three members and zero the rest. */
struct pd_lock_wait {
    const char *path;
    perfdata_error *(*tell)(void *context, const char *path); /* its failure ends the wait */
    void *context;

    int64_t began;         /* in seconds; 0 starts a new wait */
    perfdata_error *error; /* why pd_wait_for_sqlite() gave up */
};

/* Sleeps for a moment, or fails because the wait is over. */
perfdata_error *pd_wait_a_little(struct pd_lock_wait *wait);

/* The same as a busy handler of SQLite's. */
int pd_wait_for_sqlite(void *wait, int earlier_tries);

/* Takes the outcome of SQL that had that handler, and returns it or the cause behind it. */
static inline perfdata_error *pd_after_waiting(struct pd_lock_wait *wait, perfdata_error *error)
{
    return pd_first_error(TAKE(wait->error), error);
}
