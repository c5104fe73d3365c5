#include "model/calls.h"

#include "model/stacks.h"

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
    graph->listed_by = calloc(profile->functions.count, sizeof *graph->listed_by);
    TRY_ALLOC(frames && graph->entering && graph->inlining && graph->listed_by);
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
    TRY(VEC_RESERVE(&graph->listed_calls, graph->calls.count + 1));
    return VEC_RESERVE(&graph->listed_functions, profile->functions.count + 1);
}

/* Whether a call is new to a stack cannot be foreseen, so this does without a branch: it always
 * writes the call after the list's end, and counts it if it was new. */
static inline size_t list_call(struct pd_call_graph *graph, uint32_t listing, uint32_t call,
                               size_t count)
{
    uint32_t *listed_by = &graph->calls.items[call].listed_by;
    graph->listed_calls.items[count] = call;
    count += *listed_by != listing;
    *listed_by = listing;
    return count;
}

void pd_list_calls(struct pd_call_graph *graph, uint32_t stack)
{
    const struct pd_profile *profile = graph->profile;
    const struct pd_stack *stacks = profile->stacks.items;
    uint32_t listing = ++graph->listings;
    size_t calls = 0, functions = 0;
    for (; stack; stack = stacks[stack].parent) {
        uint32_t entering = graph->entering[stack];
        calls = list_call(graph, listing, entering & ~HAS_INLINED, calls);
        if (!(entering & HAS_INLINED))
            continue;
        const struct pd_frame *frame = &profile->frames.items[stacks[stack].frame];
        for (uint32_t level = 0; level + 1 < frame->levels; level++)
            calls =
                list_call(graph, listing, graph->inlining[frame->first_location + level], calls);
    }
    for (size_t i = 0; i < calls; i++) {
        uint32_t callee = graph->calls.items[graph->listed_calls.items[i]].callee;
        graph->listed_functions.items[functions] = callee;
        functions += graph->listed_by[callee] != listing;
        graph->listed_by[callee] = listing;
    }
    graph->listed_calls.count = calls;
    graph->listed_functions.count = functions;
}

void pd_call_graph_free(struct pd_call_graph *graph)
{
    VEC_FREE(&graph->calls);
    VEC_FREE(&graph->listed_calls);
    VEC_FREE(&graph->listed_functions);
    pd_table_free(graph->entering, graph->profile->stacks.count * sizeof *graph->entering);
    free(graph->inlining);
    free(graph->listed_by);
}
