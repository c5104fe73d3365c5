#include "import/syscalls.h"

#include "base/sort.h"

struct call {
    struct pd_span span;
    struct pd_sample first; /* its entry, or without one its exit */
    int64_t number, result;
    const char *name;
    bool has_entry, has_exit;
};

static perfdata_error *write_call(void *context, const struct pd_span *span)
{
    struct pd_syscalls *syscalls = context;
    const struct call *call = (const struct call *)span;
    /* After a loss, the exit may be that of a later call. */
    bool has_result = call->has_exit && !(call->has_entry && span->is_doubtful);
    const char *error = NULL;
    if (has_result)
        TRY(pd_syscall_error(&syscalls->names, call->result, &error));
    return pd_sink_fact(
        syscalls->sink,
        (struct pd_syscall_fact){
            .position = pd_integer(++syscalls->written),
            .time_ns = pd_integer(span->start),
            .duration_ns = PD_INTEGER_IF(has_result && call->has_entry, span->end - span->start),
            .task = pd_nonzero(call->first.task),
            .cpu = PD_INTEGER_IF(call->first.cpu >= 0, call->first.cpu),
            .number = PD_INTEGER_IF(call->number >= 0, call->number),
            .name = pd_string(call->name),
            .result = PD_INTEGER_IF(has_result, call->result),
            .error = pd_string(error),
            .stack = pd_nonzero(call->first.stack),
        });
}

/* A tracepoint of one call has its name too, though not always the one that people know. */
static perfdata_error *find_name(struct pd_syscalls *syscalls, const struct pd_event_source *source,
                                 const struct pd_perf_sample *sample, struct call *call)
{
    struct pd_thread *thread;
    TRY(pd_machine_thread(syscalls->machine, sample->origin.pid, sample->origin.tid, &thread));
    syscalls->names.arch = syscalls->machine->reader->header.arch;
    TRY(pd_syscall_name(&syscalls->names, call->number, thread->process->is_32_bit, &call->name));
    if (call->name || pd_starts_with(source->attr->name, "raw_"))
        return NULL;
    const char *name = strchr(source->attr->name + strlen("syscalls:sys_"), '_') + 1;
    AUTO_FREE char *plain = strndup(name, strcspn(name, "/:"));
    TRY_ALLOC(call->name = plain);
    return pd_strings_intern(&syscalls->names.texts, &call->name);
}

static perfdata_error *end_call(struct pd_syscalls *syscalls, uint32_t tid, uint64_t time)
{
    struct call *call = pd_map_get_pointer(&syscalls->open, tid);
    if (!call)
        return NULL;
    pd_map_remove(&syscalls->open, tid);
    return pd_spans_end(syscalls->spans, &call->span, MAX(time, call->span.start));
}

static perfdata_error *begin_call(struct pd_syscalls *syscalls, const struct pd_perf_sample *sample,
                                  int64_t number, struct call **result)
{
    TRY(end_call(syscalls, sample->origin.tid, sample->time));
    AUTO_FREE struct call *call = malloc(sizeof *call);
    TRY_ALLOC(call);
    *call = (struct call){.span = {.start = sample->time, .write = write_call, .context = syscalls},
                          .number = number};
    TRY(pd_map_add_pointer(&syscalls->open, (uint32_t)sample->origin.tid, call));
    *result = TAKE(call);
    return NULL;
}

/* The exit of a return from a signal has no number, and that of an exec can have another. */
static bool is_exit_of(const struct call *call, int64_t number)
{
    return call && (number == call->number || number < 0 ||
                    (call->name && pd_starts_with(call->name, "execve")));
}

perfdata_error *pd_syscalls_sample(struct pd_syscalls *syscalls,
                                   const struct pd_event_source *source,
                                   const struct pd_perf_sample *sample, struct pd_claim *claim)
{
    bool is_raw = pd_starts_with(source->attr->name, "raw_");
    int64_t number = -1;
    if ((!is_raw && syscalls->has_raw) || !sample->time || sample->time > INT64_MAX ||
        !pd_tracepoint_integer(source->tracepoint, sample->raw, is_raw ? "id" : "__syscall_nr",
                               &number))
        return NULL;
    struct call *call = pd_map_get_pointer(&syscalls->open, (uint32_t)sample->origin.tid);
    if (source->role == PD_ROLE_CALL_ENTRY || !is_exit_of(call, number)) {
        TRY(begin_call(syscalls, sample, number, &call));
        TRY(find_name(syscalls, source, sample, call));
        call->has_entry = source->role == PD_ROLE_CALL_ENTRY;
        *claim = pd_claim(&call->span, &call->first, sample->time);
    }
    if (source->role == PD_ROLE_CALL_ENTRY)
        return NULL;
    call->has_exit = pd_tracepoint_integer(source->tracepoint, sample->raw, "ret", &call->result);
    return end_call(syscalls, sample->origin.tid, sample->time);
}

perfdata_error *pd_syscalls_finish(struct pd_syscalls *syscalls)
{
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    MAP_FOREACH (slot, &syscalls->open)
        TRY(VEC_PUSH(&in_order,
                     (struct pd_map_slot){.key = ((struct call *)slot->pointer)->span.start,
                                          .value = slot->key}));
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (call, &in_order)
        TRY(end_call(syscalls, call->value, syscalls->machine->now));
    return NULL;
}

void pd_syscalls_free(struct pd_syscalls *syscalls)
{
    MAP_FOREACH (slot, &syscalls->open)
        pd_drop_span(slot->pointer);
    pd_map_free(&syscalls->open);
    pd_syscall_names_free(&syscalls->names);
}
