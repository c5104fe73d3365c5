/* Stack costs: the summed cost of the samples of each distinct stack. Most questions need no more
 * of the samples than this. */
#pragma once

#include "base/vec.h"

struct pd_cost {
    uint64_t samples, period;
};

struct pd_total {
    struct pd_cost self, total;
};

static inline void pd_cost_add(struct pd_cost *sum, struct pd_cost cost)
{
    sum->samples += cost.samples;
    sum->period += cost.period;
}

struct pd_stack_cost {
    struct pd_cost cost;
    uint32_t stack;
    uint32_t event;   /* 0 where events are not told apart */
    uint32_t earlier; /* the place, from 1, of the stack's cost for another event; or 0 */
};

/* In the order in which the stacks were first met. */
typedef VEC(struct pd_stack_cost) pd_stack_costs;

/* For each stack, the place from 1 of its last cost in a list. A place counts only if that item
 * has that stack, so one index serves one list after another without being cleared. */
typedef VEC(uint32_t) pd_stack_cost_index;

static inline uint32_t pd_stack_cost_place(const pd_stack_costs *stack_costs,
                                           const pd_stack_cost_index *index, uint32_t stack)
{
    uint32_t place = stack < index->count ? index->items[stack] : 0;
    return place && place <= stack_costs->count && stack_costs->items[place - 1].stack == stack
               ? place
               : 0;
}

/* NULL if there is none. */
static inline struct pd_stack_cost *pd_find_stack_cost(const pd_stack_costs *stack_costs,
                                                       const pd_stack_cost_index *index,
                                                       uint32_t stack, uint32_t event)
{
    uint32_t place = pd_stack_cost_place(stack_costs, index, stack);
    while (place && stack_costs->items[place - 1].event != event)
        place = stack_costs->items[place - 1].earlier;
    return place ? &stack_costs->items[place - 1] : NULL;
}

/* Adding misses the cache twice. This is for two stacks that come after the one at hand. */
static inline void pd_prefetch_stack_cost(const pd_stack_costs *stack_costs,
                                          const pd_stack_cost_index *index, uint32_t sooner,
                                          uint32_t later)
{
    if (later < index->count)
        __builtin_prefetch(&index->items[later]);
    if (sooner < index->count && index->items[sooner] - 1 < stack_costs->count)
        __builtin_prefetch(&stack_costs->items[index->items[sooner] - 1]);
}

static inline perfdata_error *pd_add_stack_cost(pd_stack_costs *stack_costs,
                                                pd_stack_cost_index *index, uint32_t stack,
                                                uint32_t event, struct pd_cost cost)
{
    struct pd_stack_cost *summed = pd_find_stack_cost(stack_costs, index, stack, event);
    if (summed) {
        pd_cost_add(&summed->cost, cost);
        return NULL;
    }
    uint32_t last = pd_stack_cost_place(stack_costs, index, stack);
    TRY_ALLOC(stack_costs->count < UINT32_MAX);
    TRY(VEC_EXTEND(index, (size_t)stack + 1));
    index->items[stack] = stack_costs->count + 1;
    return VEC_PUSH(
        stack_costs,
        (struct pd_stack_cost){.cost = cost, .stack = stack, .event = event, .earlier = last});
}
