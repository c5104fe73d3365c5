#include "model/calls.h"

#define HAS_INLINED (UINT32_C(1) << 31)

/* What the pass over the tree needs of a frame, in little room. A frame is mostly entered from the
 * function that entered it last, which spares the hash table. */
struct frame_calls {
    uint32_t innermost, outermost; /* functions */
    uint32_t last_caller, last_call;
};

static perfdata_error *find_call(struct pd_call_graph *graph, struct pd_map *numbers,
                                 uint32_t caller, uint32_t callee, uint32_t *call)
{
    uint64_t key = (uint64_t)caller << 32 | callee, found = pd_map_get(numbers, key);
    *call = found ? found - 1 : graph->calls.count;
    if (found)
        return NULL;
    if (*call == PD_MOST_ITEMS)
        return pd_too_many("calls");
    TRY(VEC_PUSH(&graph->calls, (struct pd_call){.caller = caller, .callee = callee}));
    return pd_map_add(numbers, key, graph->calls.count);
}

static perfdata_error *number_inlined(struct pd_call_graph *graph, struct pd_map *numbers,
                                      struct frame_calls *frames)
{
    const struct pd_profile *profile = graph->profile;
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        const struct pd_location *chain = &profile->locations.items[frame->first_location];
        for (uint32_t level = 0; level + 1 < frame->levels; level++)
            TRY(find_call(graph, numbers, chain[level + 1].function, chain[level].function,
                          &graph->inlining[frame->first_location + level]));
        frames[i] = (struct frame_calls){.innermost = chain[0].function,
                                         .outermost = chain[frame->levels - 1].function,
                                         .last_caller = UINT32_MAX,
                                         .last_call = frame->levels > 1 ? HAS_INLINED : 0};
    }
    return NULL;
}

perfdata_error *pd_call_graph_build(struct pd_call_graph *graph)
{
    const struct pd_profile *profile = graph->profile;
    const struct pd_stack *stacks = profile->stacks.items;
    AUTO(pd_map_free) struct pd_map numbers = {0};
    AUTO_FREE struct frame_calls *frames = calloc(profile->frames.count, sizeof *frames);
    graph->entering = pd_table_alloc(profile->stacks.count * sizeof *graph->entering);
    graph->inlining = calloc(profile->locations.count, sizeof *graph->inlining);
    TRY_ALLOC(frames && graph->entering && graph->inlining);
    TRY(number_inlined(graph, &numbers, frames));
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct frame_calls *frame = &frames[stacks[i].frame];
        uint32_t caller = frames[stacks[stacks[i].parent].frame].innermost, call;
        if (frame->last_caller != caller) {
            TRY(find_call(graph, &numbers, caller, frame->outermost, &call));
            frame->last_caller = caller;
            frame->last_call = call | (frame->last_call & HAS_INLINED);
        }
        graph->entering[i] = frame->last_call;
    }
    return NULL;
}

void pd_call_graph_free(struct pd_call_graph *graph)
{
    VEC_FREE(&graph->calls);
    pd_table_free(graph->entering, graph->profile->stacks.count * sizeof *graph->entering);
    free(graph->inlining);
}

uint32_t pd_running_function(const struct pd_call_graph *graph, uint32_t stack)
{
    const struct pd_profile *profile = graph->profile;
    if (!(graph->entering[stack] & HAS_INLINED)) /* this is in the cache, and the frame is not */
        return graph->calls.items[graph->entering[stack]].callee;
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return profile->locations.items[frame->first_location].function;
}

/* Each list has a spare item at its end. */
static perfdata_error *make_room(struct pd_changes *changes, uint32_t **depths, size_t count)
{
    TRY_ALLOC(*depths = calloc(count + 1, sizeof **depths));
    TRY(VEC_RESERVE(&changes->left, count + 1));
    return VEC_RESERVE(&changes->entered, count + 1);
}

perfdata_error *pd_call_walk_begin(struct pd_call_walk *walk)
{
    TRY(make_room(&walk->calls, &walk->call_depths, walk->graph->calls.count));
    return make_room(&walk->functions, &walk->function_depths,
                     walk->graph->profile->functions.count);
}

/* Adds `step`, 1 or -1, to a depth, and lists `item` if that was 0 or is now. This cannot be
 * foreseen, so it does without a branch: it always writes after the list's end. */
static inline size_t deepen(uint32_t *depth, int step, uint32_t item, uint32_t *list, size_t count)
{
    list[count] = item;
    *depth += step;
    return count + (*depth == (step > 0));
}

/* Enters or leaves the frames from `stack` up to its ancestor `end`. Returns how many calls it put
 * in the list. */
static inline size_t deepen_calls(const struct pd_call_walk *walk, uint32_t stack, uint32_t end,
                                  int step, uint32_t *list)
{
    const struct pd_call_graph *graph = walk->graph;
    const struct pd_profile *profile = graph->profile;
    const struct pd_stack *stacks = profile->stacks.items;
    size_t count = 0;
    for (; stack != end; stack = stacks[stack].parent) {
        uint32_t call = graph->entering[stack] & ~HAS_INLINED;
        count = deepen(&walk->call_depths[call], step, call, list, count);
        if (!(graph->entering[stack] & HAS_INLINED))
            continue;
        const struct pd_frame *frame = &profile->frames.items[stacks[stack].frame];
        for (uint32_t level = 0; level + 1 < frame->levels; level++) {
            call = graph->inlining[frame->first_location + level];
            count = deepen(&walk->call_depths[call], step, call, list, count);
        }
    }
    return count;
}

static inline size_t deepen_callees(const struct pd_call_walk *walk, const uint32_t *calls,
                                    size_t call_count, int step, uint32_t *list)
{
    size_t count = 0;
    for (size_t i = 0; i < call_count; i++) {
        uint32_t callee = walk->graph->calls.items[calls[i]].callee;
        count = deepen(&walk->function_depths[callee], step, callee, list, count);
    }
    return count;
}

/* The way up from `next` is not in the cache, and is walked again for its calls. */
static uint32_t common_ancestor(const struct pd_call_graph *graph, uint32_t last, uint32_t next)
{
    const struct pd_stack *stacks = graph->profile->stacks.items;
    while (last != next) {
        while (last > next)
            last = stacks[last].parent;
        for (; next > last; next = stacks[next].parent)
            __builtin_prefetch(&graph->entering[next]);
    }
    return last;
}

void pd_call_walk_move(struct pd_call_walk *walk, uint32_t stack)
{
    struct pd_changes *calls = &walk->calls, *functions = &walk->functions;
    uint32_t fork = common_ancestor(walk->graph, walk->stack, stack);
    calls->left.count = deepen_calls(walk, walk->stack, fork, -1, calls->left.items);
    calls->entered.count = deepen_calls(walk, stack, fork, 1, calls->entered.items);
    functions->left.count =
        deepen_callees(walk, calls->left.items, calls->left.count, -1, functions->left.items);
    functions->entered.count = deepen_callees(walk, calls->entered.items, calls->entered.count, 1,
                                              functions->entered.items);
    walk->stack = stack;
}

void pd_call_walk_free(struct pd_call_walk *walk)
{
    VEC_FREE(&walk->calls.left);
    VEC_FREE(&walk->calls.entered);
    VEC_FREE(&walk->functions.left);
    VEC_FREE(&walk->functions.entered);
    free(walk->call_depths);
    free(walk->function_depths);
}
