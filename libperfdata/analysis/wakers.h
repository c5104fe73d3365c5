/* What a thread that blocked was waiting for, and who ended the wait.
 *
 * The recording has the waker of most waits, and the names in the two stacks tell the rest. What
 * they say is worked out once for each pair of stacks. perf stops recording a thread before that
 * wakes whoever waits for its exit, so such a waker is found among the exits of the time. */
#pragma once

#include "analysis/locks.h"
#include "model/snapshot.h"

/* What a row of the latency report is about, in the report's order. */
enum pd_delay {
    PD_DELAY_LOCK,
    PD_DELAY_DISK,
    PD_DELAY_KERNEL, /* any other uninterruptible wait */
    PD_DELAY_THREAD, /* for the work of another */
    PD_DELAY_RUN_QUEUE,
    PD_DELAY_SYSCALL,
    PD_DELAY_IDLE,
    PD_DELAY_IDLE_SYSCALL,
    PD_DELAY_KINDS,
};

/* What the names show. */
enum {
    PD_WAITS_IN_PYTHON_LOCK = 1,
    PD_WAITS_IN_SLEEP = 2,
    PD_WAITS_FOR_CHILD = 4,
    PD_WAITS_IN_PIPE = 8,
    PD_WAITS_IN_POLL = 16,
    PD_WAITS_IN_ACCEPT = 32,
    PD_WAITS_IN_JOIN = 64,
    PD_WOKEN_BY_SOCKET = 128,
    PD_WOKEN_BY_CONNECT = 256,
};

struct pd_wait_cause {
    uint8_t delay; /* enum pd_delay, as far as this wait alone tells; else idle */
    uint8_t waker; /* enum pd_waker; unknown if it only broke the wait off */
    uint16_t signs;
    bool is_signalled; /* by the thread of `waker_task`, which only broke the wait off */
    uint32_t waker_task;
    uint64_t exit_ns; /* not 0: the waker exited then, which is what ended the wait */
};

/* Set the first member and zero the rest. */
struct pd_wakers {
    const struct pd_snapshot *snapshot;

    struct pd_locks locks;
    VEC(struct pd_stack_reading) readings;
    struct pd_map places;          /* in `readings` from 1, by a hash of the question */
    VEC(struct pd_map_slot) exits; /* times and lives, in order */
};

/* The thread that ended the process of one that exited last. When the first thread exits, it takes
 * all others with it, and they end a little later. */
static inline uint32_t pd_life_that_ended(const struct pd_life *lives, uint32_t last)
{
    enum { SOON_NS = 20000000 };
    const struct pd_life *first = &lives[lives[last].process];
    return first->end && lives[last].end - first->end < SOON_NS ? lives[last].process : last;
}

perfdata_error *pd_find_cause(struct pd_wakers *wakers, const struct pd_sample *interval,
                              struct pd_wait_cause *cause);
void pd_wakers_free(struct pd_wakers *wakers);
