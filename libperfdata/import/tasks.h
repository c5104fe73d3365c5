/* The rows about threads, their namespaces and cgroups, and mappings. */
#pragma once

#include "model/sink.h"
#include "replay/machine.h"

/* Set the first member and zero the rest. */
struct pd_tasks {
    struct pd_sink *sink;

    uint32_t count;
    struct pd_map cgroups; /* those that were met */
};

/* For the machine to tell what happens in it. */
struct pd_observer pd_tasks_observer(struct pd_tasks *tasks);

/* Sets `*task` to the thread's present one. Unless it is `identified`, its ids were not recorded. A
 * `cgroup` of 0 is the one that it had. */
perfdata_error *pd_task_of(struct pd_tasks *tasks, struct pd_thread *thread, bool identified,
                           uint64_t cgroup, uint32_t *task);

perfdata_error *pd_tasks_cgroup(struct pd_tasks *tasks, perfdata_reader *reader,
                                const struct pd_record *record);
void pd_tasks_free(struct pd_tasks *tasks);
