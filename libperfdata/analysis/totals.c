/* The weighted stacks are visited in depth-first order while a running sum of their cost is kept. A
 * key's total is what that sum gained while the key was on the current path, so recursion counts
 * once and no stack is walked to its root. */
#include "analysis/totals.h"

#include "base/sort.h"

struct walk {
    const struct pd_profile *profile;
    const uint32_t *keys;
    struct pd_total *totals;
    uint32_t *on_path; /* how often each key is */
    VEC(uint32_t) path;
    struct pd_cost running;
};

static const struct pd_frame *frame_of(const struct walk *walk, uint32_t stack)
{
    return &walk->profile->frames.items[walk->profile->stacks.items[stack].frame];
}

static void enter(struct walk *walk, uint32_t stack)
{
    const struct pd_frame *frame = frame_of(walk, stack);
    for (uint32_t level = 0; level < frame->levels; level++) {
        uint32_t key = walk->keys[frame->first_location + level];
        if (key && !walk->on_path[key]++)
            pd_cost_add(&walk->totals[key].total,
                        (struct pd_cost){-walk->running.samples, -walk->running.period});
    }
}

static void leave_down_to(struct walk *walk, uint32_t ancestor)
{
    for (; walk->path.count && *VEC_LAST(&walk->path) != ancestor; walk->path.count--) {
        const struct pd_frame *frame = frame_of(walk, *VEC_LAST(&walk->path));
        for (uint32_t level = 0; level < frame->levels; level++) {
            uint32_t key = walk->keys[frame->first_location + level];
            if (key && !--walk->on_path[key])
                pd_cost_add(&walk->totals[key].total, walk->running);
        }
    }
}

static uint32_t innermost_key(const struct walk *walk)
{
    for (size_t depth = walk->path.count; depth--;) {
        const struct pd_frame *frame = frame_of(walk, walk->path.items[depth]);
        for (uint32_t level = 0; level < frame->levels; level++)
            if (walk->keys[frame->first_location + level])
                return walk->keys[frame->first_location + level];
    }
    return 0;
}

/* Makes the path end at `stack`, which comes later in the walk than its present end. */
static perfdata_error *move_to(struct walk *walk, const uint32_t *ranks, uint32_t stack)
{
    const struct pd_stack *stacks = walk->profile->stacks.items;
    uint32_t reached = walk->path.count ? ranks[*VEC_LAST(&walk->path)] : 0, shared = stack;
    size_t fresh = 0;
    for (; ranks[shared] > reached; fresh++)
        shared = stacks[shared].parent;
    leave_down_to(walk, shared);
    TRY(VEC_RESERVE(&walk->path, walk->path.count + fresh));
    walk->path.count += fresh;
    for (size_t i = 1; i <= fresh; i++, stack = stacks[stack].parent) {
        walk->path.items[walk->path.count - i] = stack;
        enter(walk, stack);
    }
    return NULL;
}

static perfdata_error *visit(struct walk *walk, struct pd_summing summing,
                             const pd_weights *weights)
{
    VEC_FOREACH (weight, weights) {
        TRY(pd_stop_check_at(summing.stop, weight - weights->items));
        TRY(move_to(walk, summing.ranks, weight->stack));
        pd_cost_add(&walk->totals[innermost_key(walk)].self, weight->cost);
        pd_cost_add(&walk->running, weight->cost);
    }
    leave_down_to(walk, 0);
    return NULL;
}

perfdata_error *pd_totals(struct pd_summing summing, pd_weights *weights, struct pd_total *totals)
{
    VEC_FOREACH (weight, weights)
        weight->rank = summing.ranks[weight->stack];
    TRY(VEC_SORT(weights));

    struct walk walk = {.profile = summing.profile, .keys = summing.keys, .totals = totals};
    TRY_ALLOC(walk.on_path = calloc(summing.key_count, sizeof *walk.on_path));
    perfdata_error *error = visit(&walk, summing, weights);
    free(walk.on_path);
    VEC_FREE(&walk.path);
    return error;
}
