/* The selected samples, divided by who was running. */
#pragma once

#include "analysis/selection.h"

enum pd_grouping {
    PD_BY_TASK, /* a thread under one name */
    PD_BY_THREAD,
    PD_BY_PROCESS,
    PD_BY_COMM,
    PD_AS_ONE,
};

struct pd_timed_stack {
    uint64_t elapsed_ns, period;
    uint32_t stack, samples;
};

struct pd_group {
    const struct pd_task *task; /* of the last sample */
    struct pd_cost cost;
    VEC(struct pd_timed_stack) samples; /* in time order */
};

typedef VEC(struct pd_group) pd_groups;

/* Whether the snapshot's tasks are in more than one, which is quick to tell. */
bool pd_has_several_groups(const perfdata_selection *selection, enum pd_grouping grouping);

/* Fills empty `groups`, the costliest first. The caller frees them even on failure. */
perfdata_error *pd_groups_build(perfdata_selection *selection, enum pd_grouping grouping,
                                pd_groups *groups);
void pd_groups_free(pd_groups *groups);

/* Fills empty `stack_costs` with a group's samples. */
perfdata_error *pd_group_sum(perfdata_selection *selection, const struct pd_group *group,
                             pd_stack_costs *stack_costs);
