#include "import/off_cpu.h"

#include "base/sort.h"

/* The bits of prev_state. Before Linux 4.14 an idle sleep was a disk's with NO_LOAD. */
enum { INTERRUPTIBLE = 1, DISK = 2, STOPPED = 12, DEAD = 48, ASLEEP = 255, NO_LOAD = 1024 };

/* The byte of a payload that has the flags of every tracepoint, and those for interrupts. */
enum { FLAGS_AT = 2, IN_INTERRUPT = 0x58 };

/* A thread can be woken while it is still on its way off the CPU, by no more than this. */
enum { EARLIEST_WAKEUP_NS = 200000 };

struct interval {
    struct pd_span span;
    struct pd_sample left;  /* how the thread left; without a stack, it gets a label */
    struct pd_sample waker; /* its time is 0 until the thread is woken */
    uint64_t number;
    uint8_t sleep, waker_kind;
    bool switched_out; /* a switch record has confirmed the sample */
    bool is_running;   /* it was woken, but had not left */
    bool is_unended;   /* the recording ended first */
};

static perfdata_error *write_interval(void *context, const struct pd_span *span)
{
    struct pd_off_cpu *off_cpu = context;
    const struct interval *interval = (const struct interval *)span;
    struct pd_sample sample = interval->left;
    if (span->is_doubtful) {
        off_cpu->faults.doubtful++;
        return NULL;
    }
    TRY(pd_off_cpu_event(off_cpu->events, &sample.event));
    if (interval->left.event)
        pd_event_source(off_cpu->events, sample.event)->unwind =
            pd_event_source(off_cpu->events, interval->left.event)->unwind;
    off_cpu->faults.written++;
    off_cpu->faults.stackless += !sample.stack && interval->sleep != PD_SLEEP_WOKEN;
    enum pd_label label = interval->sleep == PD_SLEEP_PREEMPTED ? PD_LABEL_PREEMPTED
                          : interval->sleep == PD_SLEEP_WOKEN   ? PD_LABEL_WOKEN
                                                                : PD_LABEL_BLOCKED;
    uint64_t woken =
        pd_was_runnable(interval->sleep) ? span->start : (uint64_t)interval->waker.time_ns;
    sample.number = (int64_t)interval->number;
    sample.period = span->end - span->start;
    sample.wait = (struct pd_wait){
        .runnable_ns = woken ? span->end - MIN(MAX(woken, span->start), span->end) : 0,
        .is_divided = woken || (interval->is_unended && off_cpu->has_wakeups),
        .sleep = interval->sleep,
        .waker = interval->waker_kind,
        .waker_task = interval->waker_kind ? interval->waker.task : 0,
        .waker_stack = interval->waker_kind ? interval->waker.stack : 0,
    };
    return sample.stack ? pd_sink_sample(off_cpu->sink, &sample)
                        : pd_queue_labelled(off_cpu->queue, &sample, label);
}

static struct interval *take(struct pd_off_cpu *off_cpu, uint32_t tid)
{
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (interval)
        pd_map_remove(&off_cpu->sleepers, tid);
    return interval;
}

/* Replaces the thread's open interval, if it has one. */
static perfdata_error *begin(struct pd_off_cpu *off_cpu, uint32_t tid, uint64_t time,
                             struct interval **result)
{
    struct interval *earlier = take(off_cpu, tid);
    off_cpu->faults.unfinished += earlier && earlier->sleep != PD_SLEEP_WOKEN;
    pd_drop_span((struct pd_span *)earlier);
    AUTO_FREE struct interval *interval = malloc(sizeof *interval);
    TRY_ALLOC(interval);
    *interval = (struct interval){
        .span = {.start = time, .write = write_interval, .context = off_cpu},
        .left = {.time_ns = (int64_t)time, .cpu = -1, .end = PD_END_NO_USER_STACK},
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
        time - early->span.start < EARLIEST_WAKEUP_NS) {
        early->left.time_ns = (int64_t)(early->span.start = time);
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
    if (!interval || time <= interval->span.start || interval->is_running) {
        pd_drop_span((struct pd_span *)interval);
        return NULL;
    }
    interval->number = interval->number ?: (uint64_t)++off_cpu->numbered;
    return pd_spans_end(off_cpu->spans, &interval->span, time);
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
        return state & NO_LOAD ? PD_SLEEP_IDLE : PD_SLEEP_DISK;
    return state & INTERRUPTIBLE ? PD_SLEEP_INTERRUPTIBLE
           : state & STOPPED     ? PD_SLEEP_STOPPED
                                 : PD_SLEEP_IDLE;
}

static perfdata_error *on_switch(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                 const struct pd_perf_sample *sample, struct pd_claim *claim)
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
    *claim = pd_claim(&interval->span, &interval->left, sample->time);
    return NULL;
}

/* One wake-up can be recorded several times: by both tracepoints, and for both threads. The first
 * has the most. The idle task only passes on those of other processors. */
static perfdata_error *on_wakeup(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                 const struct pd_perf_sample *sample, struct pd_claim *claim)
{
    uint32_t tid = tid_in(off_cpu, source, sample, "pid");
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, tid);
    off_cpu->has_wakeups = true;
    if (!interval ||
        (interval->is_running && sample->time - interval->span.start > EARLIEST_WAKEUP_NS)) {
        struct pd_thread *thread = pd_machine_named_thread(off_cpu->machine, (int32_t)tid);
        if (!tid || !thread)
            return NULL;
        TRY(begin(off_cpu, tid, sample->time, &interval));
        interval->sleep = PD_SLEEP_WOKEN;
        TRY(pd_task_of(off_cpu->tasks, thread, true, 0, &interval->left.task));
    } else if (interval->sleep == PD_SLEEP_PREEMPTED ||
               (uint64_t)interval->waker.time_ns >= interval->span.start) {
        return NULL;
    }
    bool in_interrupt = pd_left(&sample->raw) > FLAGS_AT && sample->raw.at[FLAGS_AT] & IN_INTERRUPT;
    interval->waker_kind = in_interrupt              ? PD_WAKER_INTERRUPT
                           : sample->origin.tid != 0 ? PD_WAKER_THREAD
                                                     : PD_WAKER_UNKNOWN;
    *claim = pd_claim(&interval->span, &interval->waker, sample->time);
    return NULL;
}

/* A thread that takes a sample runs. If it had left, its return went unrecorded. */
static void on_running(struct pd_off_cpu *off_cpu, uint32_t tid)
{
    struct interval *interval = pd_map_get_pointer(&off_cpu->sleepers, tid);
    if (interval && interval->sleep == PD_SLEEP_WOKEN) {
        interval->is_running = true;
    } else if (interval && !off_cpu->records_switches) {
        off_cpu->faults.unfinished++;
        pd_drop_span(&take(off_cpu, tid)->span);
    }
}

perfdata_error *pd_off_cpu_sample(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                  const struct pd_perf_sample *sample, struct pd_claim *claim)
{
    if (!sample->time || sample->time >= PD_FAKE_TIMES)
        return NULL;
    if (source->role == PD_ROLE_SWITCH)
        return on_switch(off_cpu, source, sample, claim);
    on_running(off_cpu, sample->origin.tid);
    return source->role == PD_ROLE_WAKEUP ? on_wakeup(off_cpu, source, sample, claim) : NULL;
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

/* With switch records, a thread that has not returned was off the CPU to the recording's end. */
perfdata_error *pd_off_cpu_finish(struct pd_off_cpu *off_cpu)
{
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    MAP_FOREACH (slot, &off_cpu->sleepers) {
        struct interval *interval = slot->pointer;
        interval->is_unended = true;
        if (off_cpu->records_switches && interval->number)
            TRY(VEC_PUSH(&in_order,
                         (struct pd_map_slot){.key = interval->number, .value = slot->key}));
    }
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (sleeper, &in_order)
        TRY(come_back(off_cpu, sleeper->value, off_cpu->machine->now));
    return NULL;
}

void pd_off_cpu_free(struct pd_off_cpu *off_cpu)
{
    MAP_FOREACH (slot, &off_cpu->sleepers)
        pd_drop_span(slot->pointer);
    pd_map_free(&off_cpu->sleepers);
    pd_map_free(&off_cpu->tids);
}
