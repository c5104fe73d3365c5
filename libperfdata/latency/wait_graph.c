#include "latency/wait_graph.h"

#include "base/sort.h"
#include "latency/servers.h"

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

static perfdata_error *add_thread(struct pd_wait_graph *graph, uint32_t task, uint64_t first_seen)
{
    if (times_of(graph, task))
        return NULL;
    TRY(VEC_PUSH(&graph->threads, (pd_blocked_times){0}));
    TRY(pd_map_add(&graph->numbers, graph->snapshot->tasks.items[task].thread,
                   graph->threads.count));
    return VEC_PUSH(
        VEC_LAST(&graph->threads),
        (struct pd_blocked_time){.end = first_seen, .task = task, .delay = PD_DELAY_IDLE});
}

/* A timer or a signal woke the thread, which soon went back to the same place. */
static bool is_retry(const struct pd_blocked_time *last, const struct pd_blocked_time *blocked)
{
    enum { SOON = 50 }; /* times shorter than it had waited */
    return last->start && last->stack == blocked->stack && last->waker != PD_WAKER_THREAD &&
           blocked->start - last->end < (last->end - last->start) / SOON;
}

static perfdata_error *add_interval(struct pd_wait_graph *graph, struct pd_wakers *wakers,
                                    const struct pd_sample *interval)
{
    const struct pd_wait *wait = &interval->wait;
    uint64_t blocked_ns = MIN(interval->period - pd_runnable_ns(interval), INT64_MAX);
    struct pd_wait_cause cause;
    if (interval->time_ns <= 0)
        return NULL;
    TRY(add_thread(graph, interval->task, interval->time_ns));
    TRY(pd_find_cause(wakers, interval, &cause));
    pd_blocked_times *times = times_of(graph, interval->task);
    struct pd_blocked_time *last = VEC_LAST(times);
    struct pd_blocked_time blocked = {
        .start = interval->time_ns,
        .end = interval->time_ns + blocked_ns,
        .task = interval->task,
        .stack = interval->stack,
        .waker_task = cause.waker_task,
        .waker_stack = wait->waker_stack,
        .delay = cause.delay,
        .waker = cause.waker,
        .signs = cause.signs,
        .is_unfinished = wait->is_unfinished && !wait->runnable_ns,
        .is_ended_by_exit = cause.exit_ns,
    };
    if (!last->start)
        last->end = MIN(last->end, blocked.start);
    if (!blocked_ns || blocked.start < last->end)
        return NULL;
    if (blocked.delay == PD_DELAY_LOCK && is_retry(last, &blocked)) {
        blocked.start = last->start;
        times->count--;
    }
    return VEC_PUSH(times, blocked);
}

static perfdata_error *add_all(struct pd_wait_graph *graph, const struct pd_samples *samples,
                               struct pd_stop stop)
{
    const struct pd_snapshot *snapshot = graph->snapshot;
    AUTO(pd_wakers_free) struct pd_wakers wakers = {.snapshot = snapshot};
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &samples->blocks) {
        TRY(pd_stop_check(stop));
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &list));
        VEC_FOREACH (sample, &list)
            TRY(samples == &snapshot->intervals
                    ? add_interval(graph, &wakers, sample)
                    : add_thread(graph, sample->task, MAX(sample->time_ns, 0)));
    }
    return NULL;
}

/* A thread that waits for most of the recording, until an older one of its process wakes it, had
 * nothing to do. */
static bool is_spare(const struct pd_snapshot *snapshot, const struct pd_blocked_time *blocked,
                     uint64_t start)
{
    const struct pd_description *description = &snapshot->recording.description;
    const struct pd_task *waiter = &snapshot->tasks.items[blocked->task],
                         *waker = &snapshot->tasks.items[blocked->waker_task];
    uint64_t born = snapshot->lives.items[waiter->life].start,
             waker_born = snapshot->lives.items[waker->life].start;
    uint64_t recorded = (uint64_t)pd_integer_of(description->last_time_ns) -
                        pd_integer_of(description->first_time_ns);
    return blocked->end - start >= recorded / 2 && waiter->process == waker->process &&
           (born != waker_born ? born > waker_born : waiter->tid > waker->tid);
}

/* Joins each wait that a thread ended, and may have held up, to those before it that timed out. */
static void join_retries(const struct pd_servers *servers, pd_blocked_times *times)
{
    size_t kept = 0;
    VEC_FOREACH (blocked, times) {
        size_t first = kept;
        if (blocked->waker == PD_WAKER_THREAD &&
            (blocked->delay == PD_DELAY_IDLE || blocked->delay == PD_DELAY_THREAD)) {
            const struct pd_blocked_time *earliest = blocked;
            while (first && is_retry(&times->items[first - 1], earliest))
                earliest = &times->items[--first];
            blocked->awaits_orders = blocked->delay == PD_DELAY_IDLE &&
                                     (pd_is_server(servers, blocked) ||
                                      is_spare(servers->snapshot, blocked, earliest->start));
            blocked->start = blocked->awaits_orders ? blocked->start : earliest->start;
        }
        kept = blocked->awaits_orders ? kept : first;
        times->items[kept++] = *blocked;
    }
    times->count = kept;
}

static perfdata_error *add_threads(struct pd_wait_graph *graph, struct pd_stop stop)
{
    const struct pd_snapshot *snapshot = graph->snapshot;
    AUTO(pd_servers_free) struct pd_servers servers = {.snapshot = snapshot};
    VEC_FOREACH (life, &snapshot->lives)
        if (life->start)
            TRY(add_thread(graph, life->task, life->start));
    TRY(add_all(graph, &snapshot->samples, stop));
    TRY(add_all(graph, &snapshot->intervals, stop));
    VEC_FOREACH (times, &graph->threads)
        VEC_FOREACH (blocked, times)
            TRY(pd_servers_learn(&servers, blocked));
    VEC_FOREACH (times, &graph->threads)
        join_retries(&servers, times);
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

static bool waits_for_work(const struct pd_wait_graph *graph, const struct pd_blocked_time *blocked)
{
    const pd_blocked_times *wakers = times_of(graph, blocked->waker_task);
    if (blocked->waker != PD_WAKER_THREAD)
        return false;
    if (blocked->awaits_orders)
        return blocked->root->delay == PD_DELAY_LOCK &&
               is_spare(graph->snapshot, blocked, blocked->start);
    return blocked->cause || idle_until(wakers, blocked->end) - idle_until(wakers, blocked->start) <
                                 (blocked->end - blocked->start) / 2;
}

/* The same for its waits for locks and threads, leaving out one that is under way. */
static uint64_t held_until(const pd_blocked_times *times, uint64_t time)
{
    const struct pd_blocked_time *blocked = last_started(times, time);
    if (blocked && (!blocked->root || blocked->end > time))
        blocked = blocked > times->items ? blocked - 1 : NULL;
    return blocked ? blocked->held_ns : 0;
}

static bool can_explain(const struct pd_blocked_time *cause, const struct pd_blocked_time *blocked)
{
    return cause && cause->root && cause->waker == PD_WAKER_THREAD &&
           (cause->delay == PD_DELAY_LOCK ||
            (cause->delay == PD_DELAY_THREAD && blocked->delay != PD_DELAY_LOCK));
}

/* The waker was held up for most of the time in short waits, as the writer of a full pipe is. One
 * of those stands for all. */
static const struct pd_blocked_time *find_short_cause(const pd_blocked_times *wakers,
                                                      const struct pd_blocked_time *blocked)
{
    uint64_t half_time = middle(blocked->start, blocked->end);
    const struct pd_blocked_time *first = last_started(wakers, blocked->start),
                                 *cause = last_started(wakers, middle(half_time, blocked->end));
    uint64_t before = first && first->root ? first->held_ns : held_until(wakers, blocked->start);
    if (held_until(wakers, blocked->end) <= before + (half_time - blocked->start))
        return NULL;
    for (int tried = 0;
         cause && cause->end > half_time && cause > wakers->items && tried < MOST_RECENT_WAITS;
         tried++, cause--)
        if (can_explain(cause, blocked))
            return cause;
    return NULL;
}

/* A make that waited for one short job after another is itself the holder. */
static bool has_lasting_holder(const struct pd_snapshot *snapshot,
                               const struct pd_blocked_time *cause,
                               const struct pd_blocked_time *blocked)
{
    const struct pd_life *holder =
        &snapshot->lives.items[snapshot->tasks.items[cause->root->waker_task].life];
    return MIN(holder->end ?: UINT64_MAX, blocked->end) >
           MAX(holder->start, blocked->start) + (blocked->end - blocked->start) / 2;
}

/* The waker waited too, for most of the time; or it joined the same queue later, and went first. */
static const struct pd_blocked_time *find_cause(const struct pd_wait_graph *graph,
                                                struct pd_blocked_time *blocked)
{
    const pd_blocked_times *wakers = times_of(graph, blocked->waker_task);
    const struct pd_blocked_time *cause =
        pd_blocked_during(graph, blocked->waker_task, blocked->start, blocked->end);
    if (cause || !wakers)
        return can_explain(cause, blocked) ? cause : NULL;
    if (blocked->delay != PD_DELAY_LOCK) {
        cause = blocked->wakers_wait = find_short_cause(wakers, blocked);
        return cause && has_lasting_holder(graph->snapshot, cause, blocked) ? cause : NULL;
    }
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
    blocked->held_ns = (turn.previous ? turn.previous->held_ns : 0) +
                       (blocked->delay == PD_DELAY_THREAD || blocked->delay == PD_DELAY_LOCK
                            ? blocked->end - blocked->start
                            : 0);
}

perfdata_error *pd_wait_graph_build(struct pd_wait_graph *graph, const struct pd_snapshot *snapshot,
                                    struct pd_stop stop)
{
    AUTO_VEC VEC(struct turn) turns = {0};
    graph->snapshot = snapshot;
    if (!snapshot->intervals.blocks.count)
        return NULL;
    TRY(add_threads(graph, stop));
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
