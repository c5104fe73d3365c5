/* What every thread of a recording was blocked for, and for whom.
 *
 * It has all threads, whatever a filter keeps, since any of them can hold a lock. Blocked times are
 * judged in the order of their wake-ups, so all that a waker did before is known by then. Building
 * takes a few binary searches for each.
 *
 * The sender of a signal is no holder, and nor is a debugger, or a thread that ends the process.
 * A signal does count where the thread was waiting for it: in sigwait, on a signalfd or a latch
 * of PostgreSQL's, or for a child to exit. */
#pragma once

#include "analysis/selection.h"
#include "analysis/wakers.h"

/* The blocked part of an interval. A wait for a lock or a thread goes on through those that timers
 * end. A thread's first blocked time is the time from 0 until it was first seen, and counts as
 * idle. */
struct pd_blocked_time {
    uint64_t start, end;
    uint64_t idle_ns, held_ns; /* of its thread, up to its end; the second for locks and threads */
    uint64_t selected_ns;      /* for whoever asks */
    /* The waker's own blocked time that explains this one, and the last of that chain. Its waker is
     * the holder. `root` is this one if there is no `cause`. */
    const struct pd_blocked_time *cause, *root;
    const struct pd_blocked_time
        *wakers_wait; /* one of many short ones that took most of its time, or NULL */
    uint32_t hops;    /* from here to the root */
    uint32_t task, stack, waker_task, waker_stack;
    uint8_t delay;  /* enum pd_delay */
    uint8_t waker;  /* enum pd_waker; unknown if it only broke the wait off */
    uint16_t signs; /* see wakers.h */
    bool is_unfinished, is_ended_by_exit;
    bool awaits_orders; /* as a server or a spare thread does, which its waker does not hold up */
};

typedef VEC(struct pd_blocked_time) pd_blocked_times; /* in time order */

/* All zero is empty. */
struct pd_wait_graph {
    const struct pd_snapshot *snapshot;
    VEC(pd_blocked_times) threads;
    struct pd_map numbers; /* from 1, by a task's `thread` */
};

perfdata_error *pd_wait_graph_build(struct pd_wait_graph *graph, const struct pd_snapshot *snapshot,
                                    struct pd_stop stop);

/* The blocked time that a task's thread was in at that time, or NULL. */
struct pd_blocked_time *pd_blocked_at(const struct pd_wait_graph *graph, uint32_t task,
                                      uint64_t time);

/* The same, for more than half of the time between these. */
const struct pd_blocked_time *pd_blocked_during(const struct pd_wait_graph *graph, uint32_t task,
                                                uint64_t start, uint64_t end);

/* Where the thread that ended a chain of waits was blocked itself meanwhile, or NULL if it ran. */
static inline const struct pd_blocked_time *pd_holders_wait(const struct pd_wait_graph *graph,
                                                            const struct pd_blocked_time *blocked)
{
    const struct pd_blocked_time *root = blocked->root;
    return pd_blocked_during(graph, root->waker_task, blocked->start, root->end)
               ?: root->wakers_wait;
}

void pd_wait_graph_free(struct pd_wait_graph *graph);
