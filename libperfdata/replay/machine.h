/* The recorded machine at the time of the record last applied: its threads, processes and mappings.
 *
 * Samples can follow a thread's exit, so a dead thread is kept until its id is reused, or until it
 * has been quiet for a while and many others have died since. */
#pragma once

#include "format/reader.h"
#include "replay/space.h"

enum { PD_NAMESPACE_COUNT = 7, PD_NAMESPACE_PID = 3, PD_NAMESPACE_MOUNT = 5 };

struct pd_process {
    size_t threads, living;
    uint32_t id; /* that of its first thread */
    int32_t pid;
    uint32_t space_id;      /* new after each exec */
    uint32_t command_space; /* for the observer: that of its exec, which a fork hands on; or 0 */
    uint64_t stamp;         /* unique, and new whenever an address may have changed its meaning */
    uint64_t
        mapped_stamp; /* the same for mapped addresses, which a growing JIT heap leaves alone */
    struct pd_space *code;
    /* The same without the anonymous code that has come over other code; NULL until any has. */
    struct pd_space *covered;
    struct pd_space *data; /* all mappings; kept only if samples have data addresses */
    const struct pd_object *program, *loader, *jit;
    enum pd_root root;
    bool has_jitdump, started_since, in_pid_namespace, is_32_bit;
    int32_t earlier_parent;
    struct pd_memory_map *memory_map; /* the last that was made of this address space, or NULL */
};

struct pd_thread {
    uint32_t id, parent_id; /* from 1 */
    int32_t tid, parent_pid;
    struct pd_process *process;
    const char *comm;
    uint64_t start, end, last_seen, mount_namespace;
    bool dead;
    /* For the observer. `task` is cleared when the name or the namespace changes. */
    uint32_t task, task_space;
    uint64_t task_cgroup;
};

/* What befell a process's JIT code. Its files cannot be read until the first sample. */
struct pd_jit_event {
    enum {
        PD_JIT_FORKED,    /* it starts as a copy of `parent` */
        PD_JIT_ANNOUNCED, /* the process mapped the jitdump at `path` */
        PD_JIT_COVERED,   /* a file was mapped from `start` to `end` */
        PD_JIT_REPLACED,  /* by an exec, or at the process's end */
    } kind;
    const struct pd_object *jit, *parent;
    uint64_t time, start, end;
    const char *path;
};

struct pd_space_change {
    enum { PD_SPACE_FORKED, PD_SPACE_REPLACED /* by an exec */, PD_SPACE_EXITED } kind;
    uint32_t space, parent;
    uint64_t time;
};

struct pd_observer {
    perfdata_error *(*mapped)(void *context, const struct pd_mmap *mmap, uint64_t time);
    perfdata_error *(*named)(void *context, const struct pd_thread *thread, uint64_t time,
                             bool exec);
    perfdata_error *(*entered)(void *context, const struct pd_thread *thread, uint64_t time,
                               const uint64_t namespaces[PD_NAMESPACE_COUNT]);
    perfdata_error *(*forgotten)(void *context, const struct pd_thread *thread);
    void *context;
};

/* Set the first members and zero the rest. */
struct pd_machine {
    perfdata_reader *reader;
    struct pd_objects *objects; /* where those that are mapped are added */
    struct pd_observer observer;
    bool keeps_data, keeps_dead;

    const struct pd_object *kernel; /* NULL unless the recording has described it */
    struct pd_space *modules;       /* and the kernel's generated code */
    uint64_t kernel_stamp;

    VEC(struct pd_jit_event) jit_events;       /* whoever handles them empties this */
    VEC(struct pd_space_change) space_changes; /* likewise; only if it keeps data */
    uint64_t pid_namespace;                    /* the first that was seen */

    struct pd_map first_files; /* by the hash of a path: the first object that had it */
    struct pd_map threads;     /* by pid and tid */
    struct pd_map pids;        /* of the latest thread with each tid */
    VEC(uint64_t) dead;        /* keys of `threads` */
    size_t next_reaping;
    struct pd_strings names;
    uint32_t mapped_objects; /* those with later ids are known to this thread alone */
    uint32_t thread_count, space_count;
    uint64_t stamp_count, now;
};

/* Applies a record about threads, and ignores any other. */
perfdata_error *pd_machine_apply(struct pd_machine *machine, const struct pd_record *record);

/* The thread, made up if the recording has not mentioned it. Valid until the next record. */
perfdata_error *pd_machine_thread(struct pd_machine *machine, int32_t pid, int32_t tid,
                                  struct pd_thread **thread);

bool pd_machine_has_thread(const struct pd_machine *machine, int32_t pid, int32_t tid);

/* The last thread that had this id, living or not; or NULL. Valid until the next record. */
struct pd_thread *pd_machine_latest_thread(const struct pd_machine *machine, int32_t tid);

/* The living thread that the recording has given a name, or NULL. Valid until the next record. */
struct pd_thread *pd_machine_named_thread(const struct pd_machine *machine, int32_t tid);

/* Applies an MMAP, MMAP2 or KSYMBOL record. */
perfdata_error *pd_machine_map(struct pd_machine *machine, const struct pd_record *record);

/* The object of a process's anonymous code, made on first use. */
perfdata_error *pd_machine_jit(struct pd_machine *machine, struct pd_process *process);

/* Adds an event for the process's JIT code, at the machine's time. */
perfdata_error *pd_machine_jit_event(struct pd_machine *machine, struct pd_process *process,
                                     struct pd_jit_event event);

/* Brings the process's `memory_map` up to date. */
perfdata_error *pd_machine_memory_map(struct pd_machine *machine, struct pd_process *process);

/* Forgets the threads that are left, in the order in which they appeared. */
perfdata_error *pd_machine_finish(struct pd_machine *machine);
void pd_machine_free(struct pd_machine *machine);
