/* Who asked for a wait. An interval's stack ends inside the scheduler, which says nothing. Its
 * waiter is the innermost function of the program itself; or else of a library; or else of the
 * kernel, outside the scheduler. */
#pragma once

#include "analysis/edited_profile.h"
#include "model/snapshot.h"
#include "names/tidy.h"

/* Set the first members and zero the rest. */
struct pd_waiters {
    const struct pd_profile *profile;
    bool is_for_running; /* below a library's function, the unnamed code that ran counts as a caller
                          */
    VEC(uint8_t) ranks;  /* by location; 0 until it is known */
    VEC(uint8_t) allocators; /* likewise */
};

/* A location, and the stack whose frame has it. Both are 0 for stack 0. */
struct pd_waiter {
    uint32_t stack, location;
    bool is_of_program;
};

perfdata_error *pd_find_waiter(struct pd_waiters *waiters, uint32_t stack,
                               struct pd_waiter *waiter);

/* Sets `list` to a stack's waiter and those of its callers that are as telling, innermost first. It
 * is empty if there is only a label. */
typedef VEC(struct pd_waiter) pd_waiter_list;
perfdata_error *pd_find_callers(struct pd_waiters *waiters, uint32_t stack, pd_waiter_list *list);

static inline uint32_t pd_waiter_function(const struct pd_waiters *waiters,
                                          const struct pd_waiter *waiter)
{
    return waiters->profile->locations.items[waiter->location].function;
}

/* The short names of some of those, from a function on, or from the first for function 0:
 * "read_row < load < main". */
perfdata_error *pd_waiter_path(struct pd_waiters *waiters, uint32_t stack, uint32_t function,
                               pd_chars *path);

/* Adds `amount` to the total of each function among those, once. */
perfdata_error *pd_add_to_callers(struct pd_waiters *waiters, uint32_t stack, uint64_t amount,
                                  struct pd_map *totals);

void pd_waiters_free(struct pd_waiters *waiters);

/* Likewise, makes the stack of a page fault end at the code that asked for the memory, and not in
 * an allocator. The edited profile owns its frames and stacks. */
perfdata_error *pd_cut_above_allocator(struct pd_edited_profile *edited, struct pd_waiters *waiters,
                                       uint32_t *stack);

enum { PD_BLOCKED, PD_RUNNABLE, PD_WAIT_STATES };

/* What the intervals of a selection have in place of their stacks. All zero leaves them alone. */
struct pd_wait_stacks {
    uint32_t *of[PD_WAIT_STATES]; /* by an interval's stack in the snapshot */
    uint32_t running;             /* a label alone */
};

/* Where the stack of a wait ends. */
enum pd_wait_end { PD_IN_SCHEDULER, PD_AT_SYSTEM_CALL, PD_AT_WAITER };

/* With `labelled` a stack gets one more frame, such as [blocked in read_row]. */
perfdata_error *pd_make_wait_stacks(struct pd_edited_profile *edited,
                                    const struct pd_snapshot *snapshot, enum pd_wait_end end,
                                    bool labelled, struct pd_wait_stacks *stacks);
void pd_wait_stacks_free(struct pd_wait_stacks *stacks);
