#include "latency/stalls.h"

#include "base/sort.h"
#include "latency/locks.h"
#include "latency/signals.h"

enum { MOST_RECENT_STALLS = 16, LONGEST_WALK = 64 };

static pd_stalls *stalls_of(const struct pd_stall_book *book, uint32_t task)
{
    size_t number = pd_map_get(&book->numbers, book->snapshot->tasks.items[task].thread);
    return number ? &book->threads.items[number - 1] : NULL;
}

/* The last that had started by then, or NULL. */
static struct pd_stall *last_started(const pd_stalls *stalls, uint64_t time)
{
    size_t count = stalls ? VEC_COUNT_UP_TO(stalls, time) : 0;
    return count ? &stalls->items[count - 1] : NULL;
}

struct pd_stall *pd_stall_at(const struct pd_stall_book *book, uint32_t task, uint64_t time)
{
    struct pd_stall *stall = last_started(stalls_of(book, task), time);
    return stall && time < stall->end ? stall : NULL;
}

static uint64_t middle(uint64_t start, uint64_t end)
{
    return start + (end - start) / 2;
}

const struct pd_stall *pd_stall_during(const struct pd_stall_book *book, uint32_t task,
                                       uint64_t start, uint64_t end)
{
    const struct pd_stall *stall = pd_stall_at(book, task, middle(start, end));
    return stall && MIN(stall->end, end) - MAX(stall->start, start) > (end - start) / 2 ? stall
                                                                                        : NULL;
}

static perfdata_error *add_thread(struct pd_stall_book *book, const struct pd_sample *sample)
{
    if (stalls_of(book, sample->task))
        return NULL;
    TRY(VEC_PUSH(&book->threads, (pd_stalls){0}));
    TRY(pd_map_add(&book->numbers, book->snapshot->tasks.items[sample->task].thread,
                   book->threads.count));
    return VEC_PUSH(VEC_LAST(&book->threads), (struct pd_stall){.end = MAX(sample->time_ns, 0),
                                                                .task = sample->task,
                                                                .delay = PD_DELAY_IDLE});
}

/* A timer or a signal woke the thread, which soon went back to the same lock. */
static bool is_retry(const struct pd_stall *last, const struct pd_stall *stall)
{
    enum { SOON = 50 }; /* times shorter than it had waited */
    return stall->delay == PD_DELAY_LOCK && last->stack == stall->stack &&
           last->waker != PD_WAKER_THREAD &&
           stall->start - last->end < (last->end - last->start) / SOON;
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
         pd_was_broken_off(profile, reading->stack, reading->waker_stack, lock == PD_FOR_LOCK)))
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

static perfdata_error *add_interval(struct pd_stall_book *book, struct reader *reader,
                                    const struct pd_sample *interval)
{
    const struct pd_wait *wait = &interval->wait;
    uint64_t blocked_ns = MIN(interval->period - pd_runnable_ns(interval), INT64_MAX);
    struct reading reading;
    if (interval->time_ns <= 0)
        return NULL;
    TRY(add_thread(book, interval));
    TRY(read_names(reader, interval, &reading));
    pd_stalls *stalls = stalls_of(book, interval->task);
    struct pd_stall *last = VEC_LAST(stalls);
    struct pd_stall stall = {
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
        last->end = MIN(last->end, stall.start);
    if (!blocked_ns || stall.start < last->end)
        return NULL;
    if (is_retry(last, &stall)) {
        stall.start = last->start;
        stalls->count--;
    }
    return VEC_PUSH(stalls, stall);
}

static perfdata_error *add_all(struct pd_stall_book *book, const struct pd_samples *samples,
                               struct pd_stop stop)
{
    const struct pd_snapshot *snapshot = book->snapshot;
    AUTO(free_reader) struct reader reader = {.locks.profile = &snapshot->recording.profile};
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &samples->blocks) {
        TRY(pd_stop_check(stop));
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &list));
        VEC_FOREACH (sample, &list)
            TRY(samples == &snapshot->intervals ? add_interval(book, &reader, sample)
                                                : add_thread(book, sample));
    }
    return NULL;
}

/* Of a thread up to `time`, which is no later than the stall that is being judged ends. */
static uint64_t idle_until(const pd_stalls *stalls, uint64_t time)
{
    const struct pd_stall *stall = last_started(stalls, time);
    if (!stall || !stall->root)
        return stall && stall > stalls->items ? stall[-1].idle_ns : 0;
    return stall->idle_ns -
           (stall->delay == PD_DELAY_IDLE && time < stall->end ? stall->end - time : 0);
}

/* One that lasts for most of the recording, as for threads to end, holds up nothing. */
static bool waits_for_work(const struct pd_stall_book *book, const struct pd_stall *stall)
{
    const struct pd_description *description = &book->snapshot->recording.description;
    const pd_stalls *wakers = stalls_of(book, stall->waker_task);
    uint64_t length = stall->end - stall->start;
    uint64_t recorded = (uint64_t)pd_integer_of(description->last_time_ns) -
                        pd_integer_of(description->first_time_ns);
    if (stall->waker != PD_WAKER_THREAD)
        return false;
    if (stall->cause)
        return length < recorded / 2 || stall->root->delay == PD_DELAY_LOCK;
    return length < recorded / 2 &&
           idle_until(wakers, stall->end) - idle_until(wakers, stall->start) < length / 2;
}

static bool can_explain(const struct pd_stall *cause, const struct pd_stall *stall)
{
    return cause && cause->root && cause->waker == PD_WAKER_THREAD &&
           (cause->delay == PD_DELAY_LOCK ||
            (cause->delay == PD_DELAY_THREAD && stall->delay != PD_DELAY_LOCK));
}

/* The waker waited too, for most of the time; or it joined the same queue later, and went first. */
static const struct pd_stall *find_cause(const struct pd_stall_book *book,
                                         const struct pd_stall *stall)
{
    const pd_stalls *wakers = stalls_of(book, stall->waker_task);
    const struct pd_stall *cause =
        pd_stall_during(book, stall->waker_task, stall->start, stall->end);
    if (cause || stall->delay != PD_DELAY_LOCK || !wakers)
        return can_explain(cause, stall) ? cause : NULL;
    size_t count = VEC_COUNT_UP_TO(wakers, stall->end);
    for (size_t i = count; i && count - i < MOST_RECENT_STALLS; i--) {
        cause = &wakers->items[i - 1];
        if (cause->end > middle(stall->start, stall->end) && cause->stack == stall->stack &&
            can_explain(cause, stall))
            return cause;
    }
    return NULL;
}

/* Under steady contention a chain has no end. It counts while it explains half of the stall. */
static void find_root(struct pd_stall *stall)
{
    uint64_t half_time = middle(stall->start, stall->end);
    stall->root = stall;
    if (stall->cause && stall->cause->root->end > half_time) {
        stall->root = stall->cause->root;
        stall->hops = stall->cause->hops + 1;
    }
    while (stall->hops < LONGEST_WALK && stall->root->cause &&
           stall->root->cause->end > half_time) {
        stall->root = stall->root->cause;
        stall->hops++;
    }
}

struct turn {
    uint64_t end;
    struct pd_stall *stall, *previous;
};

static void judge(const struct pd_stall_book *book, struct turn turn)
{
    struct pd_stall *stall = turn.stall;
    if (stall->waker == PD_WAKER_THREAD)
        stall->cause = find_cause(book, stall);
    find_root(stall);
    if (stall->delay == PD_DELAY_IDLE && waits_for_work(book, stall))
        stall->delay = PD_DELAY_THREAD;
    stall->idle_ns = (turn.previous ? turn.previous->idle_ns : 0) +
                     (stall->delay == PD_DELAY_IDLE ? stall->end - stall->start : 0);
}

perfdata_error *pd_stall_book_build(struct pd_stall_book *book, const struct pd_snapshot *snapshot,
                                    struct pd_stop stop)
{
    AUTO_VEC VEC(struct turn) turns = {0};
    book->snapshot = snapshot;
    if (!snapshot->intervals.blocks.count)
        return NULL;
    TRY(add_all(book, &snapshot->samples, stop));
    TRY(add_all(book, &snapshot->intervals, stop));
    VEC_FOREACH (stalls, &book->threads)
        VEC_FOREACH (stall, stalls)
            TRY(VEC_PUSH(&turns,
                         (struct turn){.end = stall->end,
                                       .stall = stall,
                                       .previous = stall > stalls->items ? stall - 1 : NULL}));
    TRY(VEC_SORT(&turns));
    VEC_FOREACH (turn, &turns)
        judge(book, *turn);
    return NULL;
}

void pd_stall_book_free(struct pd_stall_book *book)
{
    VEC_FOREACH (stalls, &book->threads)
        VEC_FREE(stalls);
    VEC_FREE(&book->threads);
    pd_map_free(&book->numbers);
}
