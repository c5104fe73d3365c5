/* Reducing a stored recording: its samples give way to one weight for each event, task and stack.
 */
#ifndef PD_STORE_REDUCE_H
#define PD_STORE_REDUCE_H

#include "store/store.h"

/* The store's writer must not be threaded. A recording that was reduced already stays as it is. */
perfdata_error *pd_reduce_recording(struct pd_store *store, int64_t id);

#endif
