#include "latency/wait_graph.h"

#include "base/sort.h"
#include "latency/locks.h"

/* Telling a wait that a signal broke off from one that got what it was for.
 *
 * The kernel records the sender of a signal as the waker, like any other. But it does not hold the
 * lock, or do the work, that the thread was waiting for. The same goes for a debugger, and for a
 * thread that ends its process. */

/* clang-format off */
static const char *const signalling[] = {
    "*signal_wake_up*", "complete_signal", "prepare_signal", "*send_signal*", "zap_other_threads",
    "zap_process", "ptrace_*", "*freeze_task", NULL,
};
static const char *const sending[] = {
    "kill", "__*_kill", "__kill", "killpg", "*tgkill", "*pthread_kill*", "*sigqueue", "ptrace",
    "pidfd_send_signal", NULL,
};
static const char *const awaiting_signals[] = {
    "*sigsuspend", "*sigtimedwait*", "*sigwait*", "pause", "*_pause", NULL,
};

/* A thread in a queue asked for what woke it, as when it reads signals from a signalfd. */
static const char *const queues[] = {"__wake_up*", NULL};

/* PostgreSQL hands on its locks by signals. */
static const char *const handing_on[] = {"SetLatch", NULL};

/* SIGCHLD, which shells and make wait for in any call. */
static const char *const ending[] = {"do_notify_parent*", NULL};
/* clang-format on */

/* For a wait that a thread ended. Names outside the kernel serve where its own are missing. */
static bool was_broken_off(const struct pd_profile *profile, uint32_t stack, uint32_t waker_stack,
                           bool is_for_lock)
{
    if (!pd_kernel_calls(profile, waker_stack, signalling) &&
        !pd_user_calls(profile, waker_stack, sending))
        return false;
    if (pd_kernel_calls(profile, waker_stack, queues) ||
        pd_user_calls(profile, waker_stack, handing_on))
        return false;
    return is_for_lock || !(pd_kernel_calls(profile, waker_stack, ending) ||
                            pd_kernel_calls(profile, stack, awaiting_signals) ||
                            pd_user_calls(profile, stack, awaiting_signals));
}

enum { MOST_RECENT_WAITS = 16, LONGEST_WALK = 64 };

static pd_blocked_times *times_of(const struct pd_wait_graph *graph, uint32_t task)
{
    size_t number = pd_map_get(&graph->numbers, graph->snapshot->tasks.items[task].thread);
    return number ? &graph->threads.items[number - 1] : NULL;
}

/* The last that had started by then, or NULL. */
static struct pd_blocked_time *last_started(const pd_blocked_times *times, uint64_t time)
{
    size_t count = times ? VEC_COUNT_UP_TO(times, time) : 0;
    return count ? &times->items[count - 1] : NULL;
}

struct pd_blocked_time *pd_blocked_at(const struct pd_wait_graph *graph, uint32_t task,
                                      uint64_t time)
{
    struct pd_blocked_time *blocked = last_started(times_of(graph, task), time);
    return blocked && time < blocked->end ? blocked : NULL;
}

static uint64_t middle(uint64_t start, uint64_t end)
{
    return start + (end - start) / 2;
}

const struct pd_blocked_time *pd_blocked_during(const struct pd_wait_graph *graph, uint32_t task,
                                                uint64_t start, uint64_t end)
{
    const struct pd_blocked_time *blocked = pd_blocked_at(graph, task, middle(start, end));
    return blocked && MIN(blocked->end, end) - MAX(blocked->start, start) > (end - start) / 2
               ? blocked
               : NULL;
}

static perfdata_error *add_thread(struct pd_wait_graph *graph, const struct pd_sample *sample)
{
    if (times_of(graph, sample->task))
        return NULL;
    TRY(VEC_PUSH(&graph->threads, (pd_blocked_times){0}));
    TRY(pd_map_add(&graph->numbers, graph->snapshot->tasks.items[sample->task].thread,
                   graph->threads.count));
    return VEC_PUSH(VEC_LAST(&graph->threads),
                    (struct pd_blocked_time){.end = MAX(sample->time_ns, 0),
                                             .task = sample->task,
                                             .delay = PD_DELAY_IDLE});
}

/* A timer or a signal woke the thread, which soon went back to the same lock. */
static bool is_retry(const struct pd_blocked_time *last, const struct pd_blocked_time *blocked)
{
    enum { SOON = 50 }; /* times shorter than it had waited */
    return blocked->delay == PD_DELAY_LOCK && last->stack == blocked->stack &&
           last->waker != PD_WAKER_THREAD &&
           blocked->start - last->end < (last->end - last->start) / SOON;
}

/* What the names in an interval's two stacks say of it. */
struct reading {
    uint32_t stack, waker_stack;
    uint8_t sleep, recorded_waker; /* these four are the question */
    uint8_t delay, waker;
    bool is_in_python_lock;
};

struct reader {
    struct pd_locks locks;
    VEC(struct reading) readings;
    struct pd_map places; /* in `readings` from 1, by a hash of the question */
};

static void free_reader(struct reader *reader)
{
    pd_locks_free(&reader->locks);
    VEC_FREE(&reader->readings);
    pd_map_free(&reader->places);
}

static perfdata_error *read_anew(struct pd_locks *locks, struct reading *reading)
{
    static const enum pd_delay uninterruptible[] = {[PD_AWAITS_KERNEL] = PD_DELAY_KERNEL,
                                                    [PD_AWAITS_DISK] = PD_DELAY_DISK,
                                                    [PD_AWAITS_CHILD] = PD_DELAY_THREAD};
    const struct pd_profile *profile = locks->profile;
    enum pd_lock_verdict lock;
    TRY(pd_waits_for_lock(locks, reading->stack, reading->sleep, &lock));
    reading->is_in_python_lock = lock == PD_IN_PYTHON_LOCK;
    reading->delay = lock == PD_FOR_LOCK ? PD_DELAY_LOCK
                     : reading->sleep == PD_SLEEP_UNINTERRUPTIBLE
                         ? uninterruptible[pd_awaited(profile, reading->stack)]
                         : PD_DELAY_IDLE;
    reading->waker = pd_waker_kind(profile, reading->recorded_waker, reading->waker_stack);
    if (reading->waker == PD_WAKER_THREAD &&
        (reading->sleep == PD_SLEEP_STOPPED ||
         was_broken_off(profile, reading->stack, reading->waker_stack, lock == PD_FOR_LOCK)))
        reading->waker = PD_WAKER_UNKNOWN;
    return NULL;
}

static perfdata_error *read_names(struct reader *reader, const struct pd_sample *interval,
                                  struct reading *reading)
{
    *reading = (struct reading){.stack = interval->stack,
                                .waker_stack = interval->wait.waker_stack,
                                .sleep = interval->wait.sleep,
                                .recorded_waker = interval->wait.waker};
    uint64_t key = pd_hash_bytes(reading, offsetof(struct reading, delay));
    MAP_FOREACH_MATCH (slot, &reader->places, key) {
        const struct reading *known = &reader->readings.items[slot->value - 1];
        if (!memcmp(known, reading, offsetof(struct reading, delay))) {
            *reading = *known;
            return NULL;
        }
    }
    TRY(read_anew(&reader->locks, reading));
    TRY(VEC_PUSH(&reader->readings, *reading));
    return pd_map_add(&reader->places, key, reader->readings.count);
}

static perfdata_error *add_interval(struct pd_wait_graph *graph, struct reader *reader,
                                    const struct pd_sample *interval)
{
    const struct pd_wait *wait = &interval->wait;
    uint64_t blocked_ns = MIN(interval->period - pd_runnable_ns(interval), INT64_MAX);
    struct reading reading;
    if (interval->time_ns <= 0)
        return NULL;
    TRY(add_thread(graph, interval));
    TRY(read_names(reader, interval, &reading));
    pd_blocked_times *times = times_of(graph, interval->task);
    struct pd_blocked_time *last = VEC_LAST(times);
    struct pd_blocked_time blocked = {
        .start = interval->time_ns,
        .end = interval->time_ns + blocked_ns,
        .task = interval->task,
        .stack = interval->stack,
        .waker_task = wait->waker_task,
        .waker_stack = wait->waker_stack,
        .delay = reading.delay,
        .waker = reading.waker,
        .is_unfinished = wait->is_unfinished && !wait->runnable_ns,
        .is_in_python_lock = reading.is_in_python_lock,
    };
    if (!last->start)
        last->end = MIN(last->end, blocked.start);
    if (!blocked_ns || blocked.start < last->end)
        return NULL;
    if (is_retry(last, &blocked)) {
        blocked.start = last->start;
        times->count--;
    }
    return VEC_PUSH(times, blocked);
}

static perfdata_error *add_all(struct pd_wait_graph *graph, const struct pd_samples *samples,
                               struct pd_stop stop)
{
    const struct pd_snapshot *snapshot = graph->snapshot;
    AUTO(free_reader) struct reader reader = {.locks.profile = &snapshot->recording.profile};
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &samples->blocks) {
        TRY(pd_stop_check(stop));
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &list));
        VEC_FOREACH (sample, &list)
            TRY(samples == &snapshot->intervals ? add_interval(graph, &reader, sample)
                                                : add_thread(graph, sample));
    }
    return NULL;
}

/* Of a thread up to `time`, which is no later than the blocked time that is being judged ends. */
static uint64_t idle_until(const pd_blocked_times *times, uint64_t time)
{
    const struct pd_blocked_time *blocked = last_started(times, time);
    if (!blocked || !blocked->root)
        return blocked && blocked > times->items ? blocked[-1].idle_ns : 0;
    return blocked->idle_ns -
           (blocked->delay == PD_DELAY_IDLE && time < blocked->end ? blocked->end - time : 0);
}

/* One that lasts for most of the recording, as for threads to end, holds up nothing. */
static bool waits_for_work(const struct pd_wait_graph *graph, const struct pd_blocked_time *blocked)
{
    const struct pd_description *description = &graph->snapshot->recording.description;
    const pd_blocked_times *wakers = times_of(graph, blocked->waker_task);
    uint64_t length = blocked->end - blocked->start;
    uint64_t recorded = (uint64_t)pd_integer_of(description->last_time_ns) -
                        pd_integer_of(description->first_time_ns);
    if (blocked->waker != PD_WAKER_THREAD)
        return false;
    if (blocked->cause)
        return length < recorded / 2 || blocked->root->delay == PD_DELAY_LOCK;
    return length < recorded / 2 &&
           idle_until(wakers, blocked->end) - idle_until(wakers, blocked->start) < length / 2;
}

static bool can_explain(const struct pd_blocked_time *cause, const struct pd_blocked_time *blocked)
{
    return cause && cause->root && cause->waker == PD_WAKER_THREAD &&
           (cause->delay == PD_DELAY_LOCK ||
            (cause->delay == PD_DELAY_THREAD && blocked->delay != PD_DELAY_LOCK));
}

/* The waker waited too, for most of the time; or it joined the same queue later, and went first. */
static const struct pd_blocked_time *find_cause(const struct pd_wait_graph *graph,
                                                const struct pd_blocked_time *blocked)
{
    const pd_blocked_times *wakers = times_of(graph, blocked->waker_task);
    const struct pd_blocked_time *cause =
        pd_blocked_during(graph, blocked->waker_task, blocked->start, blocked->end);
    if (cause || blocked->delay != PD_DELAY_LOCK || !wakers)
        return can_explain(cause, blocked) ? cause : NULL;
    size_t count = VEC_COUNT_UP_TO(wakers, blocked->end);
    for (size_t i = count; i && count - i < MOST_RECENT_WAITS; i--) {
        cause = &wakers->items[i - 1];
        if (cause->end > middle(blocked->start, blocked->end) && cause->stack == blocked->stack &&
            can_explain(cause, blocked))
            return cause;
    }
    return NULL;
}

/* Under steady contention a chain has no end. It counts while it explains half of the blocked time.
 */
static void find_root(struct pd_blocked_time *blocked)
{
    uint64_t half_time = middle(blocked->start, blocked->end);
    blocked->root = blocked;
    if (blocked->cause && blocked->cause->root->end > half_time) {
        blocked->root = blocked->cause->root;
        blocked->hops = blocked->cause->hops + 1;
    }
    while (blocked->hops < LONGEST_WALK && blocked->root->cause &&
           blocked->root->cause->end > half_time) {
        blocked->root = blocked->root->cause;
        blocked->hops++;
    }
}

struct turn {
    uint64_t end;
    struct pd_blocked_time *blocked, *previous;
};

static void judge(const struct pd_wait_graph *graph, struct turn turn)
{
    struct pd_blocked_time *blocked = turn.blocked;
    if (blocked->waker == PD_WAKER_THREAD)
        blocked->cause = find_cause(graph, blocked);
    find_root(blocked);
    if (blocked->delay == PD_DELAY_IDLE && waits_for_work(graph, blocked))
        blocked->delay = PD_DELAY_THREAD;
    blocked->idle_ns = (turn.previous ? turn.previous->idle_ns : 0) +
                       (blocked->delay == PD_DELAY_IDLE ? blocked->end - blocked->start : 0);
}

perfdata_error *pd_wait_graph_build(struct pd_wait_graph *graph, const struct pd_snapshot *snapshot,
                                    struct pd_stop stop)
{
    AUTO_VEC VEC(struct turn) turns = {0};
    graph->snapshot = snapshot;
    if (!snapshot->intervals.blocks.count)
        return NULL;
    TRY(add_all(graph, &snapshot->samples, stop));
    TRY(add_all(graph, &snapshot->intervals, stop));
    VEC_FOREACH (times, &graph->threads)
        VEC_FOREACH (blocked, times)
            TRY(VEC_PUSH(&turns,
                         (struct turn){.end = blocked->end,
                                       .blocked = blocked,
                                       .previous = blocked > times->items ? blocked - 1 : NULL}));
    TRY(VEC_SORT(&turns));
    VEC_FOREACH (turn, &turns)
        judge(graph, *turn);
    return NULL;
}

void pd_wait_graph_free(struct pd_wait_graph *graph)
{
    VEC_FOREACH (times, &graph->threads)
        VEC_FREE(times);
    VEC_FREE(&graph->threads);
    pd_map_free(&graph->numbers);
}
