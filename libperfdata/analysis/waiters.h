/* Who asked for a wait. An interval's stack ends inside the scheduler, which says nothing. Its
 * waiter is the innermost function of the program itself; or else of a library; or else of the
 * kernel, outside the scheduler. */
#pragma once

#include "analysis/edited_profile.h"
#include "model/snapshot.h"
#include "names/tidy.h"

/* Set the first member and zero the rest. */
struct pd_waiters {
    const struct pd_profile *profile;
    VEC(uint8_t) ranks; /* by location; 0 until it is known */
};

/* A location, and the stack whose frame has it. Both are 0 for stack 0. */
struct pd_waiter {
    uint32_t stack, location;
    bool is_of_program;
};

perfdata_error *pd_find_waiter(struct pd_waiters *waiters, uint32_t stack,
                               struct pd_waiter *waiter);

/* The short names of a stack's waiter and of some of its callers that are as telling, innermost
 * first: "read_row < load < main". It is empty if there is only a label. */
perfdata_error *pd_waiter_path(struct pd_waiters *waiters, uint32_t stack, pd_chars *path);

void pd_waiters_free(struct pd_waiters *waiters);

enum { PD_BLOCKED, PD_RUNNABLE, PD_WAIT_STATES };

/* What the intervals of a selection have in place of their stacks. All zero leaves them alone. */
struct pd_wait_stacks {
    uint32_t *of[PD_WAIT_STATES]; /* by an interval's stack in the snapshot */
    uint32_t running;             /* a label alone */
};

/* With `cut` a stack ends at its waiter. With `labelled` it gets one more frame, such as
 * [blocked in read_row]. */
perfdata_error *pd_make_wait_stacks(struct pd_edited_profile *edited,
                                    const struct pd_snapshot *snapshot, bool cut, bool labelled,
                                    struct pd_wait_stacks *stacks);
void pd_wait_stacks_free(struct pd_wait_stacks *stacks);
