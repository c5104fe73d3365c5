#include "import/syscalls.h"

#include "model/pattern.h"

#include <errno.h>

enum { WRITTEN_AT_ONCE = 4096 };

/* What is held of a call. */
struct outcome {
    uint64_t start, end;
    int64_t number, result;
    const char *name;
    uint32_t task, stack;
    int32_t cpu;
    bool has_entry, has_exit, is_compat;
};

struct call {
    struct pd_pending_interval pending;
    struct pd_sample first; /* its entry, or without one its exit */
    struct outcome outcome;
};

static perfdata_error *hold(void *context, const struct pd_pending_interval *pending)
{
    struct pd_syscalls *syscalls = context;
    const struct call *call = (const struct call *)pending;
    struct outcome outcome = call->outcome;
    outcome.start = pending->start;
    outcome.end = pending->end;
    outcome.task = call->first.task;
    outcome.stack = call->first.stack;
    outcome.cpu = call->first.cpu;
    return pd_spool_push(&syscalls->held, &outcome, sizeof outcome);
}

/* Its result is no result of its own, but the register of the code that the signal interrupted. */
static bool is_return_from_signal(const struct outcome *call)
{
    return call->name && (!strcmp(call->name, "rt_sigreturn") || !strcmp(call->name, "sigreturn"));
}

static perfdata_error *write_call(struct pd_syscalls *syscalls, const struct outcome *call)
{
    enum pd_doubt doubt = syscalls->is_thinned ? PD_DOUBT_THINNED
                          : call->has_entry && call->has_exit
                              ? pd_gaps_doubt(syscalls->gaps, call->start, call->end)
                              : PD_DOUBT_NONE;
    syscalls->faults.by_doubt[doubt]++;
    if (syscalls->is_thinned)
        return NULL;
    bool has_result = call->has_exit && !doubt; /* else the exit may be that of a later call */
    const char *error = NULL;
    if (has_result && call->result < 0 && call->number >= 0 && !is_return_from_signal(call))
        TRY(pd_syscall_error(&syscalls->names, call->result, &error));
    return pd_sink_row(
        syscalls->sink,
        (struct pd_syscall_row){
            .position = pd_integer(++syscalls->written),
            .time_ns = pd_integer(call->start),
            .duration_ns = PD_INTEGER_IF(has_result && call->has_entry, call->end - call->start),
            .task = pd_nonzero(call->task),
            .cpu = PD_INTEGER_IF(call->cpu >= 0, call->cpu),
            .number = PD_INTEGER_IF(call->number >= 0, call->number),
            .name = pd_string(call->name),
            .result = PD_INTEGER_IF(has_result, call->result),
            .error = pd_string(error),
            .stack = pd_nonzero(call->stack),
        });
}

perfdata_error *pd_syscalls_write(struct pd_syscalls *syscalls)
{
    unsigned roles = BIT(PD_ROLE_CALL_ENTRY) | BIT(PD_ROLE_CALL_EXIT);
    if (syscalls->events->thinnable_roles & roles && !syscalls->is_thinned && !syscalls->gaps->end)
        return NULL;
    uint64_t known_until = pd_gaps_known_until(syscalls->gaps);
    for (size_t i = 0; i < WRITTEN_AT_ONCE; i++) {
        const void *item;
        TRY(pd_spool_peek(&syscalls->held, sizeof(struct outcome), &item));
        const struct outcome *call = item;
        if (!call || call->end > known_until)
            break;
        pd_spool_pop(&syscalls->held, sizeof *call);
        TRY(write_call(syscalls, call));
    }
    return NULL;
}

/* The kernel maps a vDSO or a page for signals, and the loader, near the top of the addresses that
 * a process has. */
static bool is_32_bit(const struct pd_process *process, const struct pd_perf_sample *sample)
{
    enum { LOWEST_TOP = 1 << 30 };
    if (sample->user.abi)
        return sample->user.abi & REGS_32;
    if (process->is_32_bit)
        return true;
    const struct pd_mapping *top = pd_space_before(process->code, UINT64_MAX);
    return top && top->object && top->start >= LOWEST_TOP && top->start <= UINT32_MAX;
}

/* A tracepoint of one call has its name too, though not always the one that people know. */
static perfdata_error *identify(struct pd_syscalls *syscalls, const struct pd_event_source *source,
                                const struct pd_perf_sample *sample, struct outcome *call)
{
    struct pd_thread *thread;
    TRY(pd_machine_thread(syscalls->machine, sample->origin.pid, sample->origin.tid, &thread));
    syscalls->names.arch = syscalls->machine->reader->header.arch;
    call->is_compat = is_32_bit(thread->process, sample);
    TRY(pd_syscall_name(&syscalls->names, call->number, call->is_compat, &call->name));
    if (call->name || pd_starts_with(source->attr->name, "raw_"))
        return NULL;
    const char *name = strchr(source->attr->name + strlen("syscalls:sys_"), '_') + 1;
    AUTO_FREE char *plain = strndup(name, strcspn(name, "/:"));
    TRY_ALLOC(call->name = plain);
    return pd_strings_intern(&syscalls->names.texts, &call->name);
}

static struct call *take(struct pd_map *calls, uint32_t tid)
{
    struct call *call = pd_map_get_pointer(calls, tid);
    if (call)
        pd_map_remove(calls, tid);
    return call;
}

/* Ends the thread's call in `calls`, if it has one there, with what is known of it by now. */
static perfdata_error *end_call(struct pd_map *calls, uint32_t tid)
{
    struct call *call = take(calls, tid);
    return call ? pd_end_interval(&call->pending, MAX(call->pending.end, call->pending.start))
                : NULL;
}

static perfdata_error *begin_call(struct pd_syscalls *syscalls, const struct pd_perf_sample *sample,
                                  struct outcome outcome, struct pd_stack_request *request)
{
    TRY(end_call(&syscalls->open, sample->origin.tid));
    AUTO_FREE struct call *call = pd_new_interval(&syscalls->spares, sizeof *call);
    TRY_ALLOC(call);
    *call = (struct call){.pending = {.start = sample->time,
                                      .spares = &syscalls->spares,
                                      .complete = hold,
                                      .context = syscalls},
                          .outcome = outcome};
    TRY(pd_map_add_pointer(&syscalls->open, (uint32_t)sample->origin.tid, call));
    *request = pd_request_stack(&call->pending, &call->first, sample->time);
    call = NULL;
    return NULL;
}

/* A call that a signal interrupts ends with one of the kernel's own codes. The kernel then either
 * makes the call again, or gives the program EINTR, which shows in the return from its handler. */
static perfdata_error *finish_call(struct pd_syscalls *syscalls,
                                   const struct pd_perf_sample *sample, int64_t result)
{
    uint32_t tid = sample->origin.tid;
    struct call *call = pd_map_get_pointer(&syscalls->open, tid);
    call->pending.end = sample->time;
    call->outcome.has_exit = true;
    call->outcome.result = result = call->outcome.is_compat ? pd_compat_result(result) : result;
    struct call *earlier = pd_map_get_pointer(&syscalls->interrupted, tid);
    bool has_handled = earlier && is_return_from_signal(&call->outcome);
    if (has_handled && result == -EINTR &&
        !pd_gaps_doubt(syscalls->gaps, earlier->pending.end, sample->time))
        earlier->outcome.result = result;
    if (has_handled || result == -EINTR || pd_asks_for_restart(result))
        TRY(end_call(&syscalls->interrupted, tid));
    if (!pd_asks_for_restart(result))
        return end_call(&syscalls->open, tid);
    TRY(pd_map_add_pointer(&syscalls->interrupted, tid, call));
    pd_map_remove(&syscalls->open, tid);
    return NULL;
}

/* The exit of a return from a signal has no number, and that of an exec can have another. */
static bool is_exit_of(const struct call *call, int64_t number)
{
    return call && (number == call->outcome.number || number < 0 ||
                    pd_starts_with(call->outcome.name ?: "", "execve"));
}

/* A new thread or process returns from its parent's call. */
static bool is_birth(const struct outcome *call, int64_t result)
{
    static const char *const names[] = {"clone", "clone3", "fork", "vfork", NULL};
    return !result && pd_matches_any(names, call->name);
}

static perfdata_error *on_call(struct pd_syscalls *syscalls, const struct pd_event_source *source,
                               const struct pd_perf_sample *sample, int64_t number,
                               struct pd_stack_request *request)
{
    struct outcome call = {.number = number, .has_entry = source->role == PD_ROLE_CALL_ENTRY};
    int64_t result = 0;
    if (!call.has_entry && !pd_tracepoint_integer(source->tracepoint, sample->raw, "ret", &result))
        return end_call(&syscalls->open, sample->origin.tid);
    if (call.has_entry ||
        !is_exit_of(pd_map_get_pointer(&syscalls->open, (uint32_t)sample->origin.tid), number)) {
        TRY(identify(syscalls, source, sample, &call));
        if (!call.has_entry && is_birth(&call, result))
            return end_call(&syscalls->open, sample->origin.tid);
        TRY(begin_call(syscalls, sample, call, request));
    }
    return call.has_entry ? NULL : finish_call(syscalls, sample, result);
}

perfdata_error *pd_syscalls_sample(struct pd_syscalls *syscalls,
                                   const struct pd_event_source *source,
                                   const struct pd_perf_sample *sample,
                                   struct pd_stack_request *request)
{
    if (source->role != PD_ROLE_CALL_ENTRY && source->role != PD_ROLE_CALL_EXIT)
        return pd_ran_user_code(sample) ? end_call(&syscalls->open, sample->origin.tid) : NULL;
    bool is_raw = pd_starts_with(source->attr->name, "raw_");
    int64_t number = -1;
    if ((!is_raw && syscalls->has_raw) || sample->time > INT64_MAX ||
        !pd_tracepoint_integer(source->tracepoint, sample->raw, is_raw ? "id" : "__syscall_nr",
                               &number))
        return NULL;
    syscalls->is_thinned |= pd_shows_thinning(sample);
    return on_call(syscalls, source, sample, number, request);
}

static perfdata_error *end_all(struct pd_map *calls)
{
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    MAP_FOREACH (slot, calls)
        TRY(VEC_PUSH(&in_order,
                     (struct pd_map_slot){.key = ((struct call *)slot->pointer)->pending.start,
                                          .value = slot->key}));
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (call, &in_order)
        TRY(end_call(calls, call->value));
    return NULL;
}

perfdata_error *pd_syscalls_finish(struct pd_syscalls *syscalls)
{
    TRY(end_all(&syscalls->interrupted));
    return end_all(&syscalls->open);
}

static void drop_all(struct pd_map *calls)
{
    MAP_FOREACH (slot, calls)
        pd_drop_interval(slot->pointer);
    pd_map_free(calls);
}

void pd_syscalls_free(struct pd_syscalls *syscalls)
{
    drop_all(&syscalls->open);
    drop_all(&syscalls->interrupted);
    pd_free_intervals(&syscalls->spares);
    pd_spool_free(&syscalls->held);
    pd_syscall_names_free(&syscalls->names);
}
