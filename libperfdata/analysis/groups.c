#include "analysis/groups.h"

#include "base/sort.h"

struct grouper {
    const perfdata_selection *selection;
    enum pd_grouping grouping;
    pd_groups *groups;
    struct pd_map numbers;
};

static uint64_t key_of(const struct pd_task *task, enum pd_grouping grouping)
{
    switch (grouping) {
    case PD_BY_THREAD:
        return task->thread;
    case PD_BY_PROCESS:
        return task->process;
    case PD_BY_COMM:
        return (uintptr_t)task->comm; /* interned */
    case PD_AS_ONE:
        return 0;
    default:
        return (uintptr_t)task;
    }
}

bool pd_has_several_groups(const perfdata_selection *selection, enum pd_grouping grouping)
{
    const struct pd_task *tasks = selection->snapshot->tasks.items;
    for (size_t i = 2; i < selection->snapshot->tasks.count; i++)
        if (key_of(&tasks[i], grouping) != key_of(&tasks[1], grouping))
            return true;
    return false;
}

static perfdata_error *add_sample(struct grouper *grouper, const struct pd_sample_origin *origin,
                                  const struct pd_sample *sample)
{
    const struct pd_task *task = &grouper->selection->snapshot->tasks.items[sample->task];
    uint64_t key = key_of(task, grouper->grouping), number = pd_map_get(&grouper->numbers, key);
    if (!number) {
        number = grouper->groups->count + 1;
        TRY(VEC_EXTEND(grouper->groups, number));
        TRY(pd_map_add(&grouper->numbers, key, number));
    }
    struct pd_group *group = &grouper->groups->items[number - 1];
    group->task = task;
    pd_cost_add(&group->cost, pd_sample_cost(sample));
    uint64_t elapsed = pd_elapsed(origin, sample->time_ns);
    return VEC_PUSH(&group->samples,
                    (struct pd_timed_stack){.elapsed_ns = elapsed,
                                            .period = sample->period,
                                            .stack = sample->stack,
                                            .samples = pd_sample_cost(sample).samples});
}

static void free_grouper(struct grouper *grouper)
{
    pd_map_free(&grouper->numbers);
}

static int compare_groups(const void *first, const void *second)
{
    const struct pd_group *a = first, *b = second;
    if (a->cost.period != b->cost.period)
        return a->cost.period > b->cost.period ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

perfdata_error *pd_groups_build(perfdata_selection *selection, enum pd_grouping grouping,
                                pd_groups *groups)
{
    AUTO(free_grouper)
    struct grouper grouper = {.selection = selection, .grouping = grouping, .groups = groups};
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            TRY(add_sample(&grouper, scan.origin, sample));
    } while (scan.origin);
    for (size_t i = 0; selection->choice.is_wall && i < groups->count; i++)
        TRY(VEC_SORT(&groups->items[i].samples));
    if (groups->count)
        qsort(groups->items, groups->count, sizeof *groups->items, compare_groups);
    return NULL;
}

void pd_groups_free(pd_groups *groups)
{
    VEC_FOREACH (group, groups)
        VEC_FREE(&group->samples);
    VEC_FREE(groups);
}

perfdata_error *pd_group_sum(perfdata_selection *selection, const struct pd_group *group,
                             pd_stack_costs *stack_costs)
{
    TRY(pd_stop_check(selection->stop));
    TRY(VEC_RESERVE(stack_costs, group->samples.count));
    VEC_FOREACH (sample, &group->samples)
        TRY(pd_add_stack_cost(
            stack_costs, &selection->cost_index, sample->stack, 0,
            (struct pd_cost){.samples = sample->samples, .period = sample->period}));
    return NULL;
}
