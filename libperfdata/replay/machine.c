/* The lives of threads and processes. */
#include "replay/machine.h"

enum { DEAD_KEPT = 4096 };
#define QUIET_NS UINT64_C(1000000000)

static uint64_t key_of(int32_t pid, int32_t tid)
{
    return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static struct pd_thread *find(const struct pd_machine *machine, int32_t pid, int32_t tid)
{
    return pd_map_get_pointer(&machine->threads, key_of(pid, tid));
}

bool pd_machine_has_thread(const struct pd_machine *machine, int32_t pid, int32_t tid)
{
    return find(machine, pid, tid);
}

struct pd_thread *pd_machine_latest_thread(const struct pd_machine *machine, int32_t tid)
{
    return find(machine, (int32_t)pd_map_get(&machine->pids, (uint32_t)tid), tid);
}

struct pd_thread *pd_machine_named_thread(const struct pd_machine *machine, int32_t tid)
{
    struct pd_thread *thread = pd_machine_latest_thread(machine, tid);
    return thread && thread->comm && !thread->dead ? thread : NULL;
}

static void clear_space(struct pd_process *process)
{
    pd_space_release(TAKE(process->code));
    pd_space_release(TAKE(process->covered));
    pd_space_release(TAKE(process->data));
    pd_memory_map_release(TAKE(process->memory_map));
    process->program = process->loader = process->jit = NULL;
    process->root = PD_ROOT_UNKNOWN;
    process->command_space = 0;
    process->has_jitdump = process->is_32_bit = false;
}

static void start_space(struct pd_machine *machine, struct pd_process *process)
{
    clear_space(process);
    process->space_id = ++machine->space_count;
    process->stamp = process->mapped_stamp = ++machine->stamp_count;
}

static perfdata_error *note_change(struct pd_machine *machine, struct pd_space_change change)
{
    change.time = machine->now;
    return machine->keeps_data ? VEC_PUSH(&machine->space_changes, change) : NULL;
}

static void free_thread(struct pd_thread *thread)
{
    if (!--thread->process->threads) {
        clear_space(thread->process);
        free(thread->process);
    }
    free(thread);
}

perfdata_error *pd_machine_jit(struct pd_machine *machine, struct pd_process *process)
{
    if (process->jit)
        return NULL;
    struct pd_object model = {.kind = PD_OBJECT_JIT,
                              .first = {.pid = process->pid, .path = "//anon"},
                              .program = process->program,
                              .started_since = process->started_since,
                              .earlier_parent = process->earlier_parent};
    process->stamp = process->mapped_stamp = ++machine->stamp_count;
    return pd_objects_add(machine->objects, &model, &process->jit);
}

perfdata_error *pd_machine_jit_event(struct pd_machine *machine, struct pd_process *process,
                                     struct pd_jit_event event)
{
    TRY(pd_machine_jit(machine, process));
    event.jit = process->jit;
    event.time = machine->now;
    return VEC_PUSH(&machine->jit_events, event);
}

perfdata_error *pd_machine_memory_map(struct pd_machine *machine, struct pd_process *process)
{
    machine->mapped_objects = machine->objects->list.count;
    return pd_memory_map_update(
        &process->memory_map,
        &(struct pd_memory_map){.code = process->code,
                                .covered = process->covered,
                                .data = process->data,
                                .modules = machine->modules,
                                .program = process->program,
                                .jit = process->jit,
                                .kernel = machine->kernel,
                                .stamp = process->stamp,
                                .mapped_stamp = process->mapped_stamp,
                                .kernel_stamp = machine->kernel_stamp,
                                .space_id = process->space_id,
                                .has_jitdump = process->has_jitdump,
                                .in_pid_namespace = process->in_pid_namespace});
}

static perfdata_error *end_jit(struct pd_machine *machine, struct pd_process *process)
{
    return process->jit
               ? pd_machine_jit_event(machine, process, (struct pd_jit_event){PD_JIT_REPLACED})
               : NULL;
}

static perfdata_error *forget(struct pd_machine *machine, struct pd_thread *thread)
{
    if (!thread)
        return NULL;
    if (thread->process->threads == 1)
        TRY(end_jit(machine, thread->process));
    perfdata_error *error = machine->observer.forgotten(machine->observer.context, thread);
    pd_map_remove(&machine->threads, key_of(thread->process->pid, thread->tid));
    if (pd_map_get(&machine->pids, (uint32_t)thread->tid) == (uint32_t)thread->process->pid)
        pd_map_remove(&machine->pids, (uint32_t)thread->tid);
    free_thread(thread);
    return error;
}

/* Adds a thread to `process`, or with NULL to a new one. No thread may have its ids. */
static perfdata_error *add_thread(struct pd_machine *machine, struct pd_process *process,
                                  int32_t pid, int32_t tid, struct pd_thread **result)
{
    AUTO_FREE struct pd_thread *thread = calloc(1, sizeof *thread);
    AUTO_FREE struct pd_process *fresh = process ? NULL : calloc(1, sizeof *fresh);
    TRY_ALLOC(thread && (process || fresh));
    if (pid > 0)
        TRY(pd_map_set(&machine->pids, (uint32_t)tid, (uint32_t)pid));
    TRY(pd_map_add_pointer(&machine->threads, key_of(pid, tid), thread));
    *thread = (struct pd_thread){.id = ++machine->thread_count,
                                 .tid = tid,
                                 .parent_pid = -1,
                                 .comm = !pid && !tid ? "swapper" : NULL};
    if (!process) {
        process = TAKE(fresh);
        process->id = thread->id;
        process->pid = pid;
        start_space(machine, process);
    }
    process->threads++;
    process->living++;
    thread->process = process;
    *result = TAKE(thread);
    return NULL;
}

perfdata_error *pd_machine_thread(struct pd_machine *machine, int32_t pid, int32_t tid,
                                  struct pd_thread **thread)
{
    if (!(*thread = find(machine, pid, tid))) {
        struct pd_thread *leader = find(machine, pid, pid);
        if (!leader)
            TRY(add_thread(machine, NULL, pid, pid, &leader));
        *thread = leader;
        if (tid != pid) {
            TRY(add_thread(machine, leader->process, pid, tid, thread));
            (*thread)->mount_namespace = leader->mount_namespace;
        }
    }
    (*thread)->last_seen = machine->now;
    return NULL;
}

static perfdata_error *on_comm(struct pd_machine *machine, const struct pd_record *record,
                               struct pd_cursor *in)
{
    int32_t pid = pd_i32(in), tid = pd_i32(in);
    const char *comm = pd_text(in);
    if (in->failed)
        return NULL;
    struct pd_thread *thread;
    TRY(pd_machine_thread(machine, pid, tid, &thread));
    TRY(pd_strings_intern(&machine->names, &comm));
    bool is_workload = pd_same_text(thread->comm, "perf-exec"); /* perf names its child so */
    thread->comm = comm;
    thread->task = 0;
    bool exec = record->misc & MISC_COMM_EXEC;
    if (exec) {
        TRY(end_jit(machine, thread->process));
        TRY(note_change(machine,
                        (struct pd_space_change){PD_SPACE_REPLACED, thread->process->space_id}));
        thread->process->living = 1;
        thread->process->earlier_parent = 0;
        thread->process->started_since = true;
        start_space(machine, thread->process);
        thread->process->root = is_workload ? PD_ROOT_RECORDERS : PD_ROOT_UNKNOWN;
        /* A thread that execs takes over the id of its leader, which was reported dead. */
        thread->dead = false;
        thread->end = 0;
    }
    return machine->observer.named(machine->observer.context, thread, record->time, exec);
}

static perfdata_error *inherit(struct pd_machine *machine, struct pd_thread *child,
                               const struct pd_thread *parent)
{
    child->comm = parent->comm;
    child->mount_namespace = parent->mount_namespace;
    struct pd_process *to = child->process, *from = parent->process;
    if (to != from) {
        TRY(note_change(machine,
                        (struct pd_space_change){PD_SPACE_FORKED, to->space_id, from->space_id}));
        to->code = pd_space_share(from->code);
        to->covered = pd_space_share(from->covered);
        to->data = pd_space_share(from->data);
        to->program = from->program;
        to->command_space = from->command_space;
        to->loader = from->loader;
        to->root = from->root == PD_ROOT_OTHER ? PD_ROOT_OTHER : PD_ROOT_UNKNOWN;
        to->has_jitdump = from->has_jitdump;
        to->is_32_bit = from->is_32_bit;
        to->in_pid_namespace = from->in_pid_namespace;
        if (from->jit)
            TRY(pd_machine_jit_event(machine, to,
                                     (struct pd_jit_event){PD_JIT_FORKED, .parent = from->jit}));
    }
    if (!child->comm)
        return NULL;
    return machine->observer.named(machine->observer.context, child, child->start, false);
}

static perfdata_error *on_fork(struct pd_machine *machine, const struct pd_record *record,
                               struct pd_cursor *in)
{
    int32_t pid = pd_i32(in), parent_pid = pd_i32(in), tid = pd_i32(in), parent_tid = pd_i32(in);
    uint64_t time = pd_u64(in);
    if (in->failed)
        return NULL;
    /* perf describes the threads that already exist with forks that have no time. */
    bool real = !(record->misc & MISC_FORK_SYNTHESIZED) && (time || record->time);
    if (real)
        TRY(forget(machine, find(machine, pid, tid)));
    struct pd_thread *parent = find(machine, parent_pid, parent_tid), *child;
    if (!parent)
        parent = find(machine, parent_pid, parent_pid);
    TRY(pd_machine_thread(machine, pid, tid, &child));
    child->parent_pid = parent_pid;
    child->parent_id = parent && parent != child ? parent->id : 0;
    if (pid == tid) {
        child->process->earlier_parent = real ? 0 : parent_pid;
        child->process->started_since = real;
    }
    if (!real)
        return NULL;
    child->start = record->time ? record->time : time;
    if (!parent || (pid != tid && pid != parent_pid))
        return NULL;
    return inherit(machine, child, parent);
}

/* A leader stays while its process has other threads, which find the process through it. */
static perfdata_error *reap(struct pd_machine *machine)
{
    size_t kept = 0, old = machine->dead.count - DEAD_KEPT;
    for (size_t i = 0; i < machine->dead.count; i++) {
        struct pd_thread *thread = pd_map_get_pointer(&machine->threads, machine->dead.items[i]);
        if (!thread || !thread->dead)
            continue;
        if (i < old && machine->now - thread->last_seen > QUIET_NS &&
            (thread->tid != thread->process->pid || thread->process->threads == 1))
            TRY(forget(machine, thread));
        else
            machine->dead.items[kept++] = machine->dead.items[i];
    }
    machine->dead.count = kept;
    machine->next_reaping = kept + kept / 2;
    return NULL;
}

static perfdata_error *on_exit_record(struct pd_machine *machine, const struct pd_record *record,
                                      struct pd_cursor *in)
{
    int32_t pid = pd_i32(in);
    pd_take(in, 4);
    int32_t tid = pd_i32(in);
    pd_take(in, 4);
    uint64_t time = pd_u64(in);
    struct pd_thread *thread = in->failed ? NULL : find(machine, pid, tid);
    if (!thread || thread->dead)
        return NULL;
    thread->dead = true;
    thread->end = record->time ? record->time : time;
    thread->last_seen = machine->now;
    if (thread->process->living && !--thread->process->living)
        TRY(note_change(machine,
                        (struct pd_space_change){PD_SPACE_EXITED, thread->process->space_id}));
    if (machine->keeps_dead)
        return NULL;
    TRY(VEC_PUSH(&machine->dead, key_of(pid, tid)));
    return machine->dead.count > MAX(DEAD_KEPT, machine->next_reaping) ? reap(machine) : NULL;
}

static perfdata_error *on_namespaces(struct pd_machine *machine, const struct pd_record *record,
                                     struct pd_cursor *in)
{
    int32_t pid = pd_i32(in), tid = pd_i32(in);
    struct pd_words pairs = pd_take_words(in, pd_u64(in), 2);
    if (in->failed)
        return NULL;
    uint64_t inodes[PD_NAMESPACE_COUNT] = {0};
    for (size_t i = 0; i < MIN(pairs.count / 2, PD_NAMESPACE_COUNT); i++)
        inodes[i] = pd_word(&pairs, 2 * i + 1);
    struct pd_thread *thread;
    TRY(pd_machine_thread(machine, pid, tid, &thread));
    thread->mount_namespace = inodes[PD_NAMESPACE_MOUNT];
    if (!machine->pid_namespace)
        machine->pid_namespace = inodes[PD_NAMESPACE_PID];
    thread->process->in_pid_namespace = inodes[PD_NAMESPACE_PID] != machine->pid_namespace;
    thread->task = 0;
    return machine->observer.entered(machine->observer.context, thread, record->time, inodes);
}

perfdata_error *pd_machine_apply(struct pd_machine *machine, const struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(&machine->reader->header, record);
    switch (record->type) {
    case RECORD_COMM:
        TRY(on_comm(machine, record, &in));
        break;
    case RECORD_FORK:
        TRY(on_fork(machine, record, &in));
        break;
    case RECORD_EXIT:
        TRY(on_exit_record(machine, record, &in));
        break;
    case RECORD_NAMESPACES:
        TRY(on_namespaces(machine, record, &in));
        break;
    default:
        break;
    }
    machine->reader->damaged_records += in.failed;
    return NULL;
}

perfdata_error *pd_machine_finish(struct pd_machine *machine)
{
    AUTO_VEC VEC(struct pd_map_slot) by_id = {0};
    MAP_FOREACH (slot, &machine->threads) {
        TRY(VEC_PUSH(&by_id, *slot));
        VEC_LAST(&by_id)->key = ((const struct pd_thread *)slot->pointer)->id;
    }
    TRY(VEC_SORT(&by_id));
    VEC_FOREACH (slot, &by_id)
        TRY(forget(machine, slot->pointer));
    return NULL;
}

void pd_machine_free(struct pd_machine *machine)
{
    MAP_FOREACH (slot, &machine->threads)
        free_thread(slot->pointer);
    pd_map_free(&machine->threads);
    pd_map_free(&machine->pids);
    pd_map_free(&machine->first_files);
    VEC_FREE(&machine->dead);
    VEC_FREE(&machine->jit_events);
    VEC_FREE(&machine->space_changes);
    pd_strings_free(&machine->names);
    pd_space_release(machine->modules);
}
