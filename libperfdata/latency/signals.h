/* Telling a wait that a signal broke off from one that got what it was for.
 *
 * The kernel records the sender of a signal as the waker, like any other. But it does not hold the
 * lock, or do the work, that the thread was waiting for. The same goes for a debugger, and for a
 * thread that ends its process. */
#ifndef PD_LATENCY_SIGNALS_H
#define PD_LATENCY_SIGNALS_H

#include "model/waits.h"

/* For a wait that a thread ended. */
bool pd_was_broken_off(const struct pd_profile *profile, uint32_t stack, uint32_t waker_stack,
                       bool is_for_lock);

#endif
