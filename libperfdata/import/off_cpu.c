#include "import/off_cpu.h"

enum { STATE_ASLEEP = 0xff }; /* the bits of prev_state that are not "preempted" */

/* It is numbered as it starts, so that ids are in time order though rows are written as they end.
 */
struct interval {
    uint64_t number, end;
    struct pd_sample left; /* how the thread left; without a stack, it gets a label */
    bool preempted;
    bool switched_out; /* a switch record has confirmed the sample */
    bool awaits_stack;
};

static struct interval *take(struct pd_map *map, uint64_t key)
{
    struct interval *interval = pd_map_get_pointer(map, key);
    pd_map_remove(map, key);
    return interval;
}

static uint64_t key_of(uint32_t tid, uint64_t start)
{
    return pd_hash_pair(tid, start);
}

static perfdata_error *fall_asleep(struct pd_off_cpu *off_cpu, uint32_t tid, struct interval state)
{
    state.number = ++off_cpu->started;
    struct interval *earlier = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (earlier) {
        off_cpu->faults.unfinished++;
        *earlier = state;
        return NULL;
    }
    AUTO_FREE struct interval *interval = malloc(sizeof *interval);
    TRY_ALLOC(interval);
    *interval = state;
    TRY(pd_map_add_pointer(&off_cpu->sleepers, tid, interval));
    interval = NULL;
    return NULL;
}

static perfdata_error *write_interval(struct pd_off_cpu *off_cpu, const struct interval *interval)
{
    struct pd_sample sample = interval->left;
    TRY(pd_off_cpu_event(off_cpu->events, &sample.event));
    if (interval->left.event)
        pd_event_source(off_cpu->events, sample.event)->unwind =
            pd_event_source(off_cpu->events, interval->left.event)->unwind;
    off_cpu->faults.written++;
    off_cpu->faults.stackless += !sample.stack;
    if (!sample.stack)
        TRY(pd_builder_label(off_cpu->builder,
                             interval->preempted ? PD_LABEL_PREEMPTED : PD_LABEL_BLOCKED,
                             &sample.stack));
    sample.number = (int64_t)interval->number;
    sample.period = interval->end - sample.time_ns;
    sample.preempted = interval->preempted;
    return pd_sink_sample(off_cpu->builder->sink, &sample);
}

static perfdata_error *wake(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    AUTO_FREE struct interval *interval = take(&off_cpu->sleepers, tid);
    if (!interval || time <= (uint64_t)interval->left.time_ns)
        return NULL;
    interval->end = time;
    if (!interval->awaits_stack)
        return write_interval(off_cpu, interval);
    TRY(pd_map_add_pointer(&off_cpu->stackless, key_of(tid, interval->left.time_ns), interval));
    interval = NULL;
    return NULL;
}

perfdata_error *pd_off_cpu_sample(struct pd_off_cpu *off_cpu, const struct pd_perf_sample *sample)
{
    uint32_t number;
    TRY(pd_event_of(off_cpu->events, sample->attr, &number));
    const struct pd_tracepoint *tracepoint = pd_event_source(off_cpu->events, number)->tracepoint;
    int32_t tid = sample->origin.tid;
    if (pd_event_source(off_cpu->events, number)->role != PD_ROLE_SWITCH) {
        /* It runs, so its return went unrecorded. */
        if (!off_cpu->records_switches && pd_map_get(&off_cpu->sleepers, (uint32_t)tid)) {
            off_cpu->faults.unfinished++;
            free(take(&off_cpu->sleepers, (uint32_t)tid));
        }
        return NULL;
    }
    int64_t previous, next, state = STATE_ASLEEP;
    pd_tracepoint_integer(tracepoint, sample->raw, "prev_state", &state);
    /* The tracepoint's ids are those of the root pid namespace, which perf's may not be. */
    if (pd_tracepoint_integer(tracepoint, sample->raw, "prev_pid", &previous) &&
        (previous == tid || tid == -1) &&
        pd_tracepoint_integer(tracepoint, sample->raw, "next_pid", &next))
        TRY(wake(off_cpu, next, sample->time));
    struct pd_thread *thread;
    TRY(pd_machine_thread(off_cpu->builder->machine, sample->origin.pid, tid, &thread));
    if (tid <= 0 || thread->dead || !sample->time || sample->time >= PD_FAKE_TIMES ||
        (!tracepoint && !off_cpu->records_switches))
        return NULL;
    return fall_asleep(off_cpu, tid,
                       (struct interval){.left.time_ns = (int64_t)sample->time,
                                         .preempted = !(state & STATE_ASLEEP),
                                         .awaits_stack = true});
}

perfdata_error *pd_off_cpu_stack(struct pd_off_cpu *off_cpu, uint32_t tid,
                                 const struct pd_sample *sample)
{
    struct interval *open = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (open && open->awaits_stack && open->left.time_ns == sample->time_ns) {
        open->left = *sample;
        open->awaits_stack = false;
        return NULL;
    }
    AUTO_FREE struct interval *ended = take(&off_cpu->stackless, key_of(tid, sample->time_ns));
    if (!ended)
        return NULL;
    ended->left = *sample;
    return write_interval(off_cpu, ended);
}

perfdata_error *pd_off_cpu_switch(struct pd_off_cpu *off_cpu, const struct pd_record *record)
{
    struct pd_origin origin = pd_record_origin(off_cpu->events->header, record);
    if (origin.tid <= 0 || !record->time)
        return NULL;
    if (!(record->misc & MISC_SWITCH_OUT))
        return wake(off_cpu, origin.tid, record->time);
    bool preempted = record->misc & MISC_SWITCH_PREEMPTED;
    struct interval *sampled = pd_map_get_pointer(&off_cpu->sleepers, origin.tid);
    if (sampled && !sampled->switched_out) {
        sampled->switched_out = true;
        sampled->preempted |= preempted;
        return NULL;
    }
    struct pd_thread *thread;
    TRY(pd_machine_thread(off_cpu->builder->machine, origin.pid, origin.tid, &thread));
    if (thread->dead)
        return NULL;
    struct pd_sample left = {
        .time_ns = (int64_t)record->time, .cpu = origin.cpu, .end = PD_END_NO_USER_STACK};
    TRY(pd_task_of(off_cpu->tasks, thread, true, 0, &left.task));
    return fall_asleep(
        off_cpu, origin.tid,
        (struct interval){.left = left, .preempted = preempted, .switched_out = true});
}

/* With switch records, a thread that has not returned was off the CPU to the recording's end. */
perfdata_error *pd_off_cpu_finish(struct pd_off_cpu *off_cpu)
{
    if (!off_cpu->records_switches)
        return NULL;
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    MAP_FOREACH (slot, &off_cpu->sleepers)
        TRY(VEC_PUSH(
            &in_order,
            (struct pd_map_slot){((const struct interval *)slot->pointer)->number, {slot->key}}));
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (sleeper, &in_order)
        TRY(wake(off_cpu, sleeper->value, off_cpu->builder->machine->now));
    return NULL;
}

void pd_off_cpu_free(struct pd_off_cpu *off_cpu)
{
    MAP_FOREACH (slot, &off_cpu->sleepers)
        free(slot->pointer);
    MAP_FOREACH (slot, &off_cpu->stackless)
        free(slot->pointer);
    pd_map_free(&off_cpu->sleepers);
    pd_map_free(&off_cpu->stackless);
}
