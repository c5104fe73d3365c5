#include "unwind/bridge.h"

struct way {
    size_t count;
    struct bridge_call {
        uint32_t function;
        uint32_t end; /* of its call; 0 if it has several */
        uint32_t size;
    } calls[PD_LONGEST_BRIDGE]; /* outermost first */
};

struct pd_bridge_question {
    uint64_t times;
    struct way answer;
};

struct search {
    struct pd_code_graph *graph;
    uint32_t goal;
    size_t ways;
    struct way way, found;
};

static void take_way(struct search *search)
{
    struct way *found = &search->found;
    if (!search->ways++)
        *found = search->way;
    for (size_t i = 0; i < found->count; i++) {
        if (found->count != search->way.count ||
            found->calls[i].function != search->way.calls[i].function)
            found->count = 0;
        else if (found->calls[i].end != search->way.calls[i].end)
            found->calls[i].end = 0;
    }
}

static perfdata_error *visit(struct search *search, uint32_t function, uint64_t distance)
{
    struct pd_code_graph *graph = search->graph;
    uint32_t size;
    TRY(pd_frame_size(graph, function, &size));
    if (!size || size > distance || (size < distance && search->way.count + 1 == PD_LONGEST_BRIDGE))
        return NULL;
    TRY(pd_read_exits(graph, function));
    struct pd_callee own = graph->callees.items[function];
    for (uint32_t i = own.first_exit; i < own.first_exit + own.exit_count; i++) {
        struct pd_function_exit exit = graph->exits.items[i];
        uint32_t callee;
        bool is_exported;
        if (!exit.is_call || !exit.target)
            continue;
        TRY(pd_follow_exit(graph, function, i, &callee));
        TRY(pd_pass_stub(graph, &callee));
        if (callee && graph->callees.items[callee].kind == PD_CALLEE_IMPORT)
            TRY(pd_exported(graph, graph->callees.items[search->goal].object, callee, &is_exported,
                            &callee));
        search->way.calls[search->way.count++] = (struct bridge_call){function, exit.end, size};
        if (callee == search->goal && size == distance)
            take_way(search);
        else if (callee && size < distance && !graph->callees.items[callee].kind)
            TRY(visit(search, callee, distance - size));
        search->way.count--;
    }
    return NULL;
}

static perfdata_error *find_way(struct pd_code_graph *graph, const struct pd_mapping *mappings[2],
                                const struct pd_walked_frame *outer,
                                const struct pd_walked_frame *inner, struct way *way)
{
    struct search search = {.graph = graph};
    uint32_t start;
    TRY(pd_function_at(search.graph, mappings[0]->object,
                       outer->address - outer->is_return - mappings[0]->bias, &start));
    TRY(pd_function_at(search.graph, mappings[1]->object,
                       inner->address - inner->is_return - mappings[1]->bias, &search.goal));
    if (start && search.goal)
        TRY(visit(&search, start, outer->frame - inner->frame));
    *way = search.found;
    return NULL;
}

perfdata_error *pd_find_bridge(struct pd_bridges *bridges, const struct pd_memory_map *memory_map,
                               const struct pd_walked_frame *outer,
                               const struct pd_walked_frame *inner, struct pd_bridge *bridge)
{
    enum { WORTH_A_SEARCH = 4 };
    const struct pd_mapping *mappings[] = {pd_memory_map_find(memory_map, outer->address - 1),
                                           pd_memory_map_find(memory_map, inner->address - 1)};
    if (outer->frame <= inner->frame || !mappings[0] || !mappings[0]->object || !mappings[1] ||
        !mappings[1]->object)
        return NULL;
    uint64_t key = pd_hash_pair((uint64_t)outer->function << 32 | inner->function,
                                outer->frame - inner->frame);
    size_t place = pd_map_get(&bridges->places, key);
    if (!place) {
        TRY(VEC_EXTEND(&bridges->questions, place = bridges->questions.count + 1));
        TRY(pd_map_add(&bridges->places, key, place));
    }
    struct pd_bridge_question *question = &bridges->questions.items[place - 1];
    if (++question->times == WORTH_A_SEARCH)
        TRY(find_way(bridges->graph, mappings, outer, inner, &question->answer));
    uint64_t top = inner->frame;
    for (size_t i = question->answer.count; i--;) {
        struct bridge_call call = question->answer.calls[i];
        const struct pd_callee *function = &bridges->graph->callees.items[call.function];
        uint64_t bias = mappings[function->object != mappings[0]->object]->bias;
        bridge->frames[bridge->count++] =
            (struct pd_walked_frame){.address = function->start + bias + call.end,
                                     .top = top,
                                     .frame = top + call.size,
                                     .function = pd_function_key(function->object, function->start),
                                     .is_return = call.end != 0,
                                     .is_function = !call.end};
        top += call.size;
    }
    return NULL;
}

void pd_bridges_free(struct pd_bridges *bridges)
{
    pd_map_free(&bridges->places);
    VEC_FREE(&bridges->questions);
}
