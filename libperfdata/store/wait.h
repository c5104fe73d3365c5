/* How long to wait for a database that another program has locked.
 *
 * A queue of appends can take long, so the wait goes on while the file keeps changing, up to ten
 * minutes. It ends after one minute without a change. */
#ifndef PD_STORE_WAIT_H
#define PD_STORE_WAIT_H

#include "base/base.h"

/* All zero is a wait that has not begun. */
struct pd_lock_wait {
    int64_t began, changed; /* in seconds */
    int64_t version;        /* of the file */
};

/* Sleeps a little. Returns false instead if the wait is over. */
bool pd_wait_more(struct pd_lock_wait *wait, const char *path);

#endif
