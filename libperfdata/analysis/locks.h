/* Telling from the names in a stack that it waits for a lock. No event says so: a futex or a poll
 * looks the same to the kernel whether a thread waits for a lock or for work. */
#pragma once

#include "model/samples.h"

/* Set the first member and zero the rest. */
struct pd_locks {
    const struct pd_profile *profile;
    VEC(uint8_t) signs; /* by function; 0 until it is known */
};

enum pd_lock_verdict {
    PD_NOT_FOR_LOCK,
    PD_FOR_LOCK,
    /* Python's queues, events and conditions wait in its locks, and no Python frame tells which. */
    PD_IN_PYTHON_LOCK,
};

perfdata_error *pd_waits_for_lock(struct pd_locks *locks, uint32_t stack, enum pd_sleep sleep,
                                  enum pd_lock_verdict *result);

static inline void pd_locks_free(struct pd_locks *locks)
{
    VEC_FREE(&locks->signs);
}
