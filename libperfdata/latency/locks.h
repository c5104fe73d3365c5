/* Telling from the names in a stack that it waits for a lock. No event says so: a futex or a poll
 * looks the same to the kernel whether a thread waits for a lock or for work. */
#ifndef PD_LATENCY_LOCKS_H
#define PD_LATENCY_LOCKS_H

#include "model/profile.h"

/* Set the first member and zero the rest. */
struct pd_locks {
    const struct pd_profile *profile;
    VEC(uint8_t) signs; /* by function; 0 until it is known */
};

perfdata_error *pd_waits_for_lock(struct pd_locks *locks, uint32_t stack, bool *waits);

static inline void pd_locks_free(struct pd_locks *locks)
{
    VEC_FREE(&locks->signs);
}

#endif
