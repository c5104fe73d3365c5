#include "import/off_cpu.h"

/* The bits of prev_state. Before Linux 4.14 an idle sleep was a disk's with NO_LOAD. */
enum { INTERRUPTIBLE = 1, DISK = 2, STOPPED = 12, DEAD = 48, ASLEEP = 255, NO_LOAD = 1024 };

/* The byte of a payload that has the flags of every tracepoint, and those for interrupts. */
enum { FLAGS_AT = 2, IN_INTERRUPT = 0x58 };

/* A thread can be woken while it is still on its way off the CPU, by no more than this. */
enum { EARLIEST_WAKEUP_NS = 200000 };

enum { WRITTEN_AT_ONCE = 4096 };

#define UNRETURNED UINT64_MAX /* in `earlier` */

struct interval {
    struct pd_pending_interval pending;
    struct pd_sample left;  /* how the thread left; without a stack, it gets a label */
    struct pd_sample waker; /* its time is 0 until the thread is woken */
    uint64_t number, earlier;
    uint8_t sleep, waker_kind;
    bool switched_out; /* a switch record has confirmed the sample */
    bool is_running;   /* it was woken, but had not left */
};

/* A complete interval. One that was open at the last record has no end but UINT64_MAX. */
struct held {
    uint64_t start, woken, end, earlier;
    uint64_t number, ip;
    uint32_t event, task, stack, waker_task, waker_stack;
    int32_t cpu;
    uint8_t stack_end, sleep, waker;
    bool has_ip;
};

static perfdata_error *hold(void *context, const struct pd_pending_interval *pending)
{
    struct pd_off_cpu *off_cpu = context;
    const struct interval *interval = (const struct interval *)pending;
    struct held held = {
        .start = pending->start,
        .woken =
            pd_was_runnable(interval->sleep) ? pending->start : (uint64_t)interval->waker.time_ns,
        .end = pending->end,
        .earlier = interval->earlier,
        .number = interval->number,
        .ip = interval->left.ip,
        .event = interval->left.event,
        .task = interval->left.task,
        .stack = interval->left.stack,
        .waker_task = interval->waker_kind ? interval->waker.task : 0,
        .waker_stack = interval->waker_kind ? interval->waker.stack : 0,
        .cpu = interval->left.cpu,
        .stack_end = interval->left.end,
        .sleep = interval->sleep,
        .waker = interval->waker_kind,
        .has_ip = interval->left.has_ip,
    };
    return pd_spool_push(&off_cpu->held, &held, sizeof held);
}

static perfdata_error *write_sample(struct pd_off_cpu *off_cpu, struct pd_sample *sample)
{
    uint32_t source = sample->event;
    TRY(pd_off_cpu_event(off_cpu->events, &sample->event));
    if (source)
        pd_event_source(off_cpu->events, sample->event)->unwind =
            pd_event_source(off_cpu->events, source)->unwind;
    if (sample->stack)
        return pd_sink_sample(off_cpu->sink, sample);
    enum pd_sleep sleep = sample->wait.sleep;
    off_cpu->faults.stackless += sleep != PD_SLEEP_WOKEN;
    TRY(pd_queue_move_on(off_cpu->queue));
    return pd_queue_labelled(off_cpu->queue, sample,
                             sleep == PD_SLEEP_PREEMPTED ? PD_LABEL_PREEMPTED
                             : sleep == PD_SLEEP_WOKEN   ? PD_LABEL_WOKEN
                                                         : PD_LABEL_BLOCKED);
}

/* Switch records are never thinned. Without them, any sample that is missing may be a return. */
static enum pd_doubt doubt_of(const struct pd_off_cpu *off_cpu, uint64_t start, uint64_t end)
{
    return off_cpu->faults.has_thinned_switches && !off_cpu->records_switches
               ? PD_DOUBT_THINNED
               : pd_gaps_doubt(off_cpu->gaps, start, end);
}

/* Only the part in the recorded time counts. */
static perfdata_error *write_held(struct pd_off_cpu *off_cpu, struct held held)
{
    struct pd_stretch recorded = pd_gaps_recorded(off_cpu->gaps);
    uint64_t start = MAX(held.start, recorded.start), end = MIN(held.end, recorded.end);
    if (start >= end)
        return NULL;
    enum pd_doubt doubt = doubt_of(off_cpu, start, held.end);
    off_cpu->faults.by_doubt[doubt]++;
    if (doubt)
        return NULL;
    off_cpu->faults.written_ns += (double)(end - start);
    struct pd_sample sample = {
        .number = (int64_t)held.number,
        .time_ns = (int64_t)start,
        .period = end - start,
        .event = held.event,
        .task = held.task,
        .stack = held.stack,
        .cpu = held.cpu,
        .wait = {.sleep = held.sleep,
                 .waker = held.waker,
                 .waker_task = held.waker_task,
                 .waker_stack = held.waker_stack},
        .end = held.stack_end,
        .has_ip = held.has_ip,
        .ip = held.ip,
    };
    struct pd_wait *wait = &sample.wait;
    wait->runnable_ns = held.woken ? end - MIN(MAX(held.woken, start), end) : 0;
    wait->is_unfinished = held.end > end;
    wait->is_divided = held.woken || (wait->is_unfinished && off_cpu->has_wakeups);
    wait->follows_gap =
        held.earlier == UNRETURNED || (held.earlier && doubt_of(off_cpu, held.earlier, held.start));
    return write_sample(off_cpu, &sample);
}

perfdata_error *pd_off_cpu_write(struct pd_off_cpu *off_cpu)
{
    bool may_be_thinned = off_cpu->events->thinnable_roles & BIT(PD_ROLE_SWITCH);
    if (may_be_thinned && !off_cpu->records_switches && !off_cpu->gaps->end)
        return NULL;
    uint64_t known_until = pd_gaps_known_until(off_cpu->gaps);
    for (size_t i = 0; i < WRITTEN_AT_ONCE; i++) {
        const void *item;
        TRY(pd_spool_peek(&off_cpu->held, sizeof(struct held), &item));
        const struct held *held = item;
        if (!held || held->end > known_until)
            break;
        pd_spool_pop(&off_cpu->held, sizeof *held);
        TRY(write_held(off_cpu, *held));
    }
    return NULL;
}

static struct interval *take(struct pd_off_cpu *off_cpu, uint32_t tid)
{
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (interval)
        pd_map_remove(&off_cpu->sleepers, tid);
    return interval;
}

static void count_unreturned(struct pd_interval_faults *faults, const struct interval *interval,
                             uint64_t latest_end)
{
    faults->unreturned++;
    faults->unreturned_ns += (double)(latest_end - MIN(interval->pending.start, latest_end));
}

/* Drops the thread's open interval, if it has one. It had ended by `time`. */
static perfdata_error *give_up(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    struct interval *interval = take(off_cpu, tid);
    bool had_left = interval && interval->sleep != PD_SLEEP_WOKEN;
    if (had_left)
        count_unreturned(&off_cpu->faults, interval, time);
    pd_drop_interval((struct pd_pending_interval *)interval);
    return had_left ? pd_map_set(&off_cpu->earlier, tid, UNRETURNED) : NULL;
}

static perfdata_error *begin(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time,
                             struct interval **result)
{
    TRY(give_up(off_cpu, tid, time));
    AUTO_FREE struct interval *interval = pd_new_interval(&off_cpu->spares, sizeof *interval);
    TRY_ALLOC(interval);
    *interval = (struct interval){
        .pending = {.start = time,
                    .spares = &off_cpu->spares,
                    .complete = hold,
                    .context = off_cpu},
        .left = {.time_ns = (int64_t)time, .cpu = -1, .end = PD_END_NO_USER_STACK},
        .earlier = pd_map_get(&off_cpu->earlier, tid),
    };
    TRY(pd_map_add_pointer(&off_cpu->sleepers, tid, interval));
    *result = TAKE(interval);
    return NULL;
}

/* It is numbered as it starts, so that ids are in time order though rows are written later. */
static perfdata_error *leave(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time,
                             enum pd_sleep sleep, struct interval **result)
{
    struct interval *early = *result = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (early && early->sleep == PD_SLEEP_WOKEN && sleep != PD_SLEEP_PREEMPTED &&
        time - early->pending.start < EARLIEST_WAKEUP_NS) {
        early->left.time_ns = (int64_t)(early->pending.start = time);
        early->is_running = false;
    } else {
        TRY(begin(off_cpu, tid, time, result));
    }
    (*result)->sleep = sleep;
    (*result)->number = ++off_cpu->numbered;
    return NULL;
}

static perfdata_error *come_back(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    struct interval *interval = take(off_cpu, tid);
    if (!interval || time <= interval->pending.start || interval->is_running) {
        pd_drop_interval((struct pd_pending_interval *)interval);
        return NULL;
    }
    interval->number = interval->number ?: (uint64_t)++off_cpu->numbered;
    uint64_t start = interval->pending.start;
    TRY(pd_end_interval(&interval->pending, time));
    return pd_map_set(&off_cpu->earlier, tid, start);
}

/* The thread that a field of the tracepoint names; 0 if that is unknown. */
static uint32_t tid_in(const struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                       const struct pd_perf_sample *sample, const char *field)
{
    int64_t tid = 0;
    pd_tracepoint_integer(source->tracepoint, sample->raw, field, &tid);
    return off_cpu->tids.count ? pd_map_get(&off_cpu->tids, (uint32_t)tid) : (uint32_t)MAX(tid, 0);
}

static enum pd_sleep sleep_of(int64_t state)
{
    if (!(state & ASLEEP))
        return PD_SLEEP_PREEMPTED;
    if (state & DISK)
        return state & NO_LOAD ? PD_SLEEP_IDLE : PD_SLEEP_UNINTERRUPTIBLE;
    return state & INTERRUPTIBLE ? PD_SLEEP_INTERRUPTIBLE
           : state & STOPPED     ? PD_SLEEP_STOPPED
                                 : PD_SLEEP_IDLE;
}

static perfdata_error *on_switch(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                 const struct pd_perf_sample *sample,
                                 struct pd_stack_request *request)
{
    int32_t tid = sample->origin.tid;
    int64_t previous, state = 0;
    bool has_state = pd_tracepoint_integer(source->tracepoint, sample->raw, "prev_state", &state);
    if (pd_tracepoint_integer(source->tracepoint, sample->raw, "prev_pid", &previous)) {
        if (tid > 0 && previous != tid)
            TRY(pd_map_set(&off_cpu->tids, (uint32_t)previous, tid));
        TRY(come_back(off_cpu, tid_in(off_cpu, source, sample, "next_pid"), sample->time));
    }
    struct pd_thread *thread;
    TRY(pd_machine_thread(off_cpu->machine, sample->origin.pid, tid, &thread));
    if (tid <= 0 || thread->dead || state & DEAD ||
        (!source->tracepoint && !off_cpu->records_switches))
        return NULL;
    struct interval *interval;
    TRY(leave(off_cpu, tid, sample->time, has_state ? sleep_of(state) : PD_SLEEP_UNKNOWN,
              &interval));
    *request = pd_request_stack(&interval->pending, &interval->left, sample->time);
    return NULL;
}

/* One wake-up can be recorded several times: by both tracepoints, and for both threads. The first
 * has the most. The idle task only passes on those of other processors. */
static perfdata_error *on_wakeup(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                 const struct pd_perf_sample *sample,
                                 struct pd_stack_request *request)
{
    uint32_t tid = tid_in(off_cpu, source, sample, "pid");
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, tid);
    off_cpu->has_wakeups = true;
    if (!interval ||
        (interval->is_running && sample->time - interval->pending.start > EARLIEST_WAKEUP_NS)) {
        struct pd_thread *thread = pd_machine_named_thread(off_cpu->machine, (int32_t)tid);
        if (!tid || !thread)
            return NULL;
        TRY(begin(off_cpu, tid, sample->time, &interval));
        interval->sleep = PD_SLEEP_WOKEN;
        TRY(pd_task_of(off_cpu->tasks, thread, true, 0, &interval->left.task));
    } else if (interval->sleep == PD_SLEEP_PREEMPTED ||
               (uint64_t)interval->waker.time_ns >= interval->pending.start) {
        return NULL;
    }
    bool in_interrupt = pd_left(&sample->raw) > FLAGS_AT && sample->raw.at[FLAGS_AT] & IN_INTERRUPT;
    interval->waker_kind = in_interrupt              ? PD_WAKER_INTERRUPT
                           : sample->origin.tid != 0 ? PD_WAKER_THREAD
                                                     : PD_WAKER_UNKNOWN;
    *request = pd_request_stack(&interval->pending, &interval->waker, sample->time);
    return NULL;
}

/* A thread that takes a sample runs. If it had left, its return went unrecorded; but it runs in the
 * kernel for a moment on either side of its switch records. */
static perfdata_error *on_running(struct pd_off_cpu *off_cpu, const struct pd_perf_sample *sample)
{
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, sample->origin.tid);
    if (interval && interval->sleep == PD_SLEEP_WOKEN)
        interval->is_running = true;
    else if (interval && (!off_cpu->records_switches || pd_ran_user_code(sample)))
        return give_up(off_cpu, sample->origin.tid, sample->time);
    return NULL;
}

static void note_thinning(struct pd_interval_faults *faults, const struct pd_event_source *source)
{
    const struct pd_attr *attr = source->attr;
    faults->has_thinned_wakeups |= source->role == PD_ROLE_WAKEUP;
    faults->has_thinned_switches |=
        source->role == PD_ROLE_SWITCH ||
        (attr->type == EVENT_SOFTWARE && attr->config == SOFTWARE_CONTEXT_SWITCHES);
}

perfdata_error *pd_off_cpu_sample(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                  const struct pd_perf_sample *sample,
                                  struct pd_stack_request *request)
{
    if (pd_shows_thinning(sample))
        note_thinning(&off_cpu->faults, source);
    if (source->role == PD_ROLE_SWITCH)
        return on_switch(off_cpu, source, sample, request);
    TRY(on_running(off_cpu, sample));
    return source->role == PD_ROLE_WAKEUP ? on_wakeup(off_cpu, source, sample, request) : NULL;
}

perfdata_error *pd_off_cpu_switch(struct pd_off_cpu *off_cpu, const struct pd_record *record)
{
    struct pd_origin origin = pd_record_origin(off_cpu->events->header, record);
    if (origin.tid <= 0 || !record->time)
        return NULL;
    if (!(record->misc & MISC_SWITCH_OUT))
        return come_back(off_cpu, origin.tid, record->time);
    bool preempted = record->misc & MISC_SWITCH_PREEMPTED;
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, origin.tid);
    if (!interval || interval->switched_out || interval->sleep == PD_SLEEP_WOKEN) {
        struct pd_thread *thread;
        TRY(pd_machine_thread(off_cpu->machine, origin.pid, origin.tid, &thread));
        if (thread->dead)
            return NULL;
        TRY(leave(off_cpu, origin.tid, record->time,
                  preempted ? PD_SLEEP_PREEMPTED : PD_SLEEP_UNKNOWN, &interval));
        interval->left.cpu = origin.cpu;
        TRY(pd_task_of(off_cpu->tasks, thread, true, 0, &interval->left.task));
    }
    interval->switched_out = true;
    interval->sleep = preempted ? PD_SLEEP_PREEMPTED : interval->sleep;
    return NULL;
}

/* With -C, unless the list has every processor. */
static bool misses_cpus(const struct pd_off_cpu *off_cpu, struct pd_record_flags flags)
{
    size_t online = off_cpu->events->header->cpus_online;
    return flags.has_cpu_list && (!online || off_cpu->gaps->buffers.indexed_cpus.count < online);
}

/* Where every return is recorded, a thread without one was off the CPU to the recording's end. */
perfdata_error *pd_off_cpu_finish(struct pd_off_cpu *off_cpu, struct pd_record_flags flags)
{
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    off_cpu->faults.records_switches = off_cpu->records_switches;
    off_cpu->faults.misses_cpus = misses_cpus(off_cpu, flags);
    bool sees_returns =
        !off_cpu->faults.misses_cpus && (off_cpu->records_switches || flags.has_all_cpus);
    MAP_FOREACH (slot, &off_cpu->sleepers) {
        struct interval *interval = slot->pointer;
        if (sees_returns && interval->number)
            TRY(VEC_PUSH(&in_order,
                         (struct pd_map_slot){.key = interval->number, .value = slot->key}));
        else if (interval->number && interval->pending.start < off_cpu->gaps->end)
            count_unreturned(&off_cpu->faults, interval, off_cpu->gaps->end);
    }
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (sleeper, &in_order)
        TRY(come_back(off_cpu, sleeper->value, UINT64_MAX));
    return NULL;
}

void pd_off_cpu_free(struct pd_off_cpu *off_cpu)
{
    MAP_FOREACH (slot, &off_cpu->sleepers)
        pd_drop_interval(slot->pointer);
    pd_free_intervals(&off_cpu->spares);
    pd_map_free(&off_cpu->sleepers);
    pd_map_free(&off_cpu->tids);
    pd_map_free(&off_cpu->earlier);
    pd_spool_free(&off_cpu->held);
}
