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
    PD_SLEEP_UNINTERRUPTIBLE,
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

/* The database adds these to the number of the waker. */
enum { PD_MARK_UNFINISHED = 4, PD_MARK_FOLLOWS_GAP = 8 };

static inline bool pd_was_runnable(enum pd_sleep sleep)
{
    return sleep == PD_SLEEP_PREEMPTED || sleep == PD_SLEEP_WOKEN;
}

/* A recording tells only that a wake-up came in an interrupt. The names in its stack tell more. */
enum pd_waker pd_waker_kind(const struct pd_profile *profile, enum pd_waker recorded,
                            uint32_t stack);

/* The kernel has one state for all uninterruptible sleeps. The names in the stack tell more. */
enum pd_awaited {
    PD_AWAITS_KERNEL, /* anything else, or the names do not tell */
    PD_AWAITS_DISK,   /* or a file system over the network */
    PD_AWAITS_CHILD,  /* of vfork, until it execs or exits */
};
enum pd_awaited pd_awaited(const struct pd_profile *profile, uint32_t stack);

/* Whether a pattern matches a kernel function in the stack, or one in its few innermost frames
 * outside the kernel. The lists end in NULL. */
bool pd_kernel_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns);
bool pd_user_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns);

#endif
