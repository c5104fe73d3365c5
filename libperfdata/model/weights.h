/* Weights: the summed cost of the samples of each distinct stack. Most questions need no more of
 * the samples than this. */
#ifndef PD_MODEL_WEIGHTS_H
#define PD_MODEL_WEIGHTS_H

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

struct pd_weight {
    struct pd_cost cost;
    uint32_t stack;
    uint32_t event;   /* 0 where events are not told apart */
    uint32_t earlier; /* the place, from 1, of the stack's weight for another event; or 0 */
};

/* In the order in which the stacks were first met. */
typedef VEC(struct pd_weight) pd_weights;

/* For each stack, the place from 1 of its last weight in a list. A place counts only if that weight
 * has that stack, so one index serves one list after another without being cleared. */
typedef VEC(uint32_t) pd_weight_index;

static inline uint32_t pd_weight_place(const pd_weights *weights, const pd_weight_index *index,
                                       uint32_t stack)
{
    uint32_t place = stack < index->count ? index->items[stack] : 0;
    return place && place <= weights->count && weights->items[place - 1].stack == stack ? place : 0;
}

/* NULL if there is none. */
static inline struct pd_weight *pd_find_weight(const pd_weights *weights,
                                               const pd_weight_index *index, uint32_t stack,
                                               uint32_t event)
{
    uint32_t place = pd_weight_place(weights, index, stack);
    while (place && weights->items[place - 1].event != event)
        place = weights->items[place - 1].earlier;
    return place ? &weights->items[place - 1] : NULL;
}

static inline perfdata_error *pd_weigh(pd_weights *weights, pd_weight_index *index, uint32_t stack,
                                       uint32_t event, struct pd_cost cost)
{
    struct pd_weight *weight = pd_find_weight(weights, index, stack, event);
    if (weight) {
        pd_cost_add(&weight->cost, cost);
        return NULL;
    }
    uint32_t last = pd_weight_place(weights, index, stack);
    TRY_ALLOC(weights->count < UINT32_MAX);
    TRY(VEC_EXTEND(index, (size_t)stack + 1));
    index->items[stack] = weights->count + 1;
    return VEC_PUSH(
        weights, (struct pd_weight){.cost = cost, .stack = stack, .event = event, .earlier = last});
}

#endif
