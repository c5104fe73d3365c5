/* A snapshot: a recording in memory, with its samples, or the sum of several.
 *
 * Once made it only gains columns, so any number of threads may read it. It counts its users, and
 * goes with the last. All its numbers are in range and all its text is UTF-8, so readers do not
 * check.
 */
#pragma once

#include "model/recording.h"
#include "model/samples.h"

#include <stdatomic.h>

/* A thread under one name. */
struct pd_task {
    int64_t pid, tid;        /* or PD_UNKNOWN */
    int64_t thread, process; /* tell apart those that got the same number; only to compare */
    const char *comm, *process_comm, *cgroup; /* may be NULL */
    const char *command;                      /* NULL if the recording has none at all */
    uint32_t life;                            /* its thread's place in the snapshot's `lives` */
};

/* A thread from its start to its end. */
struct pd_life {
    uint64_t start, end; /* 0 if it was not recorded */
    int64_t recording_id;
    uint32_t process, parent; /* the lives of its process's first thread, and of its maker; or 0 */
    uint32_t task;            /* with the name and the command that it had in the end */
    bool is_workload;         /* perf started it */
};

/* Values that were loaded when they were first needed; see store/read/load.h. */
struct pd_column {
    VEC(struct pd_column_entry {
        uint64_t id;
        struct pd_value value;
    }) entries; /* in the order of their ids */
    struct pd_strings texts;
    uint64_t hash; /* of what it is */
    struct pd_column *next;
};

struct pd_value pd_column_value(const struct pd_column *column, uint64_t id);
void pd_columns_free(struct pd_column **first);

struct pd_snapshot {
    atomic_size_t users;
    struct pd_recording recording;
    VEC(struct pd_task) tasks; /* task 0 is that of a sample without one */
    VEC(struct pd_life) lives; /* life 0 is that of task 0 */
    /* Samples are in the order of their ids, which is that of time but for those that reached the
     * import too late. Intervals are in time order. A sum has one recording after another. */
    struct pd_samples samples, intervals;
    int64_t stack_id_base; /* from a stack's number to its id in the database; 0 in a sum */
    struct pd_column *columns;
};

/* Makes an empty one, with one user. */
perfdata_error *pd_snapshot_new(struct pd_snapshot **snapshot);

/* Adds a user. */
const struct pd_snapshot *pd_snapshot_share(const struct pd_snapshot *snapshot);

/* Accepts NULL. */
void pd_snapshot_release(const struct pd_snapshot *snapshot);

#define AUTO_SNAPSHOT AUTO(pd_snapshot_cleanup)
void pd_snapshot_cleanup(void *variable);

static inline struct pd_sample_limits pd_snapshot_limits(const struct pd_snapshot *snapshot)
{
    return (struct pd_sample_limits){.events = snapshot->recording.events.count,
                                     .tasks = snapshot->tasks.count - 1,
                                     .stacks = snapshot->recording.profile.stacks.count - 1};
}
