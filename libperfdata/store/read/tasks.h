/* A snapshot's tasks, and the lives of its threads. It reads all of them, in two queries. */
#pragma once

#include "model/snapshot.h"
#include "store/read/read.h"

/* A thread that no task shows as it ended, as one without samples, gets one after the stored ones.
 */
perfdata_error *pd_read_tasks(const struct pd_stored *stored, struct pd_snapshot *snapshot);
