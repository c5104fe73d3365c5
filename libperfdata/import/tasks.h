/* The rows about threads, their commands, namespaces and cgroups, and mappings. */
#pragma once

#include "model/sink.h"
#include "replay/machine.h"

/* Set the first member and zero the rest. */
struct pd_tasks {
    struct pd_sink *sink;

    uint32_t count;
    struct pd_map cgroups; /* those that were met */
    VEC(struct pd_exec {
        uint32_t space;
        uint32_t process;
        const char *comm; /* NULL once its command is written */
        bool has_arguments;
    }) execs;
    struct pd_map exec_places; /* from 1, by a space */
};

/* For the machine to tell what happens in it. */
struct pd_observer pd_tasks_observer(struct pd_tasks *tasks);

/* Sets `*task` to the thread's present one. Unless it is `identified`, its ids were not recorded. A
 * `cgroup` of 0 is the one that it had. */
perfdata_error *pd_task_of(struct pd_tasks *tasks, struct pd_thread *thread, bool identified,
                           uint64_t cgroup, uint32_t *task);

/* Takes in a sample of an exec, of which there can be two. */
perfdata_error *pd_tasks_exec(struct pd_tasks *tasks, const struct pd_thread *thread,
                              const struct pd_header *header, const struct pd_perf_sample *sample);

/* Gives each exec whose samples lacked the arguments its program's name, and counts them. */
perfdata_error *pd_tasks_finish(struct pd_tasks *tasks, uint64_t *without_arguments);

perfdata_error *pd_tasks_cgroup(struct pd_tasks *tasks, perfdata_reader *reader,
                                const struct pd_record *record);
void pd_tasks_free(struct pd_tasks *tasks);
