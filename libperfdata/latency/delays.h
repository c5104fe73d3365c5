/* Finding the delays that a selection keeps: stalls, time in the run queue, and system calls. */
#ifndef PD_LATENCY_DELAYS_H
#define PD_LATENCY_DELAYS_H

#include "latency/tallies.h"

/* Set the first member, to a selection of one recording, and zero the rest. */
struct pd_delays {
    perfdata_selection *selection;

    struct pd_stall_book book;
    struct pd_tallies tallies;
    struct pd_waiters waiters;
    struct pd_map paths; /* their numbers + 1, by the selection's stack */
    /* Of the selected stalls: all, those with a stack, and those whose stack reaches the program.
     */
    uint64_t stalls, with_stack, with_program;
    uint64_t without_wakeup; /* of the intervals in them, */
    uint64_t blocked;        /* of all these */
    uint64_t python_lock_ns;
    bool has_unnamed_sleep; /* an uninterruptible one, in a kernel without names */
};

perfdata_error *pd_find_delays(struct pd_delays *delays);

/* The number in the tallies' `texts` of where a stack of the selection waits; 0 if it is unknown.
 */
perfdata_error *pd_delay_path(struct pd_delays *delays, uint32_t stack, uint32_t *path);

void pd_delays_free(struct pd_delays *delays);

#endif
