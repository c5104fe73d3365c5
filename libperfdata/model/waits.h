/* What is known of an interval besides its time: why the thread left, and what woke it. */
#ifndef PD_MODEL_WAITS_H
#define PD_MODEL_WAITS_H

#include "model/profile.h"

/* The database stores the numbers of both. */

enum pd_sleep {
    PD_SLEEP_UNKNOWN, /* it blocked */
    PD_SLEEP_PREEMPTED,
    PD_SLEEP_WOKEN, /* it is new, or blocked before the recording; the interval starts at its
                       wake-up */
    PD_SLEEP_INTERRUPTIBLE,
    PD_SLEEP_DISK, /* uninterruptible */
    PD_SLEEP_IDLE, /* a kernel thread without work */
    PD_SLEEP_STOPPED,
    PD_SLEEP_KINDS,
};

enum pd_waker {
    PD_WAKER_UNKNOWN,
    PD_WAKER_THREAD,
    PD_WAKER_INTERRUPT, /* the task is only the one that it hit */
    PD_WAKER_TIMER,     /* likewise */
    PD_WAKER_KINDS,
};

static inline bool pd_was_runnable(enum pd_sleep sleep)
{
    return sleep == PD_SLEEP_PREEMPTED || sleep == PD_SLEEP_WOKEN;
}

/* A recording tells only that a wake-up came in an interrupt. The names in its stack tell more. */
enum pd_waker pd_waker_kind(const struct pd_profile *profile, enum pd_waker recorded,
                            uint32_t stack);

#endif
