/* Where the time of some groups of spans went, and what one group spent more on than another.
 *
 * Add each span to its group, sum, and then ask. A span's time is that of its own thread: the
 * samples of a clock, and the parts of waits. Summing is a pass over the waits and two over the
 * samples. */
#pragma once

#include "analysis/selection.h"

enum pd_span_state { PD_SPAN_RUNNING, PD_SPAN_BLOCKED, PD_SPAN_RUNNABLE, PD_SPAN_UNKNOWN };

struct pd_span_group {
    uint64_t count, total_ns, samples;
    struct pd_map costs; /* nanoseconds, by a stack of the selection's and a state */
    /* Of spans longer than a sample's period, and of shorter ones, as on a critical path. */
    struct {
        uint64_t running_ns, sampled_ns;
    } kinds[2];
};

/* All zero is empty. */
struct pd_span_costs {
    perfdata_selection *selection;
    struct pd_event_choice clock;
    VEC(struct pd_span_group) groups;
    struct pd_spans spans; /* named by twice their groups, plus their kinds */
    struct pd_waiters waiters;
};

/* The selection is loaded. */
perfdata_error *pd_span_costs_init(struct pd_span_costs *costs, perfdata_selection *selection);
perfdata_error *pd_add_to_span_group(struct pd_span_costs *costs, uint32_t group,
                                     const struct pd_kept_span *span);
perfdata_error *pd_sum_span_groups(struct pd_span_costs *costs);
void pd_span_costs_free(struct pd_span_costs *costs);

struct pd_excess {
    double slow_ns, typical_ns; /* in a span, on average */
    uint32_t function;          /* may be 0 */
    uint32_t stack;             /* the costliest that has it */
    uint64_t stack_ns;
    enum pd_span_state state;
};
typedef VEC(struct pd_excess) pd_excesses;

/* Divides the time of both groups among functions, with the largest excess first. A stack is
 * charged to its outermost function that is far commoner in the slow group, which says what sets
 * that apart; or else to its innermost. Functions of the program go before those of libraries. */
perfdata_error *pd_find_excesses(struct pd_span_costs *costs, uint32_t slow, uint32_t typical,
                                 pd_excesses *excesses);
