#include "unwind/restore.h"

/* Two neighbours in a stack. */
struct gap {
    struct pd_restorer *restorer;
    struct pd_code_graph *graph;
    const struct pd_memory_map *memory_map;
    struct pd_framed_address outer, inner;
    struct pd_frame_calls *call, *goal;
    const struct pd_mapping *outer_mapping, *inner_mapping;

    uint32_t start; /* what the outer one called */
    uint64_t bias;  /* of its object */
    struct pd_call_path path;
};

static uint64_t inside(struct pd_framed_address at)
{
    return at.address.value - at.address.is_return;
}

static bool has_file(const struct pd_mapping *mapping)
{
    return mapping && mapping->object && !pd_is_uprobes(mapping->object);
}

static const struct pd_callee *callee_of(const struct gap *gap, uint32_t number)
{
    return &gap->graph->callees.items[number];
}

static perfdata_error *find_callee(struct gap *gap)
{
    const struct pd_mapping *mapping = gap->outer_mapping;
    if (!gap->call->has_callee && has_file(mapping))
        TRY(pd_called_before(gap->graph, mapping->object, gap->outer.address.value - mapping->bias,
                             &gap->call->callee, &gap->call->likely));
    gap->call->has_callee = true;
    return NULL;
}

static perfdata_error *find_function(struct gap *gap)
{
    const struct pd_mapping *mapping = gap->inner_mapping;
    gap->goal->has_function |= !has_file(mapping);
    if (gap->goal->has_function)
        return NULL;
    uint64_t offset = inside(gap->inner) - mapping->bias;
    uint32_t likely = gap->call->usual ?: gap->call->callee;
    const struct pd_callee *callee = likely == PD_INDIRECT_CALL ? NULL : callee_of(gap, likely);
    gap->goal->has_function = true;
    gap->goal->function = likely;
    if (callee && callee->object == mapping->object && callee->kind == PD_CALLEE_FUNCTION &&
        offset - callee->start < callee->size)
        return NULL;
    return pd_function_at(gap->graph, mapping->object, offset, &gap->goal->function);
}

static perfdata_error *find_passage(struct gap *gap, enum pd_passage *passage)
{
    const struct pd_mapping *mapping = gap->inner_mapping;
    *passage = PD_BY_JUMPS;
    if (gap->outer.address.is_sure)
        return NULL;
    if (!gap->goal->has_rules && gap->goal->function) {
        const struct pd_rules *rules;
        TRY(pd_rules_in(gap->graph, mapping->object, inside(gap->inner) - mapping->bias, &rules));
        gap->goal->sets_frame_pointer = rules && rules->sets_frame_pointer;
        gap->goal->has_rules = true;
    }
    *passage = gap->goal->sets_frame_pointer ? PD_BY_JUMPS_OR_CALLS : PD_BY_CALLS;
    return NULL;
}

/* The dynamic linker looks in the program first. The order of the libraries is not recorded, so of
 * those only one may have the name. */
static perfdata_error *bind(struct gap *gap, struct pd_bound_import *binding)
{
    const struct pd_memory_map *memory_map = gap->memory_map;
    const struct pd_object *holder = NULL;
    for (const struct pd_mapping *mapping = pd_space_before(memory_map->code, UINT64_MAX); mapping;
         mapping = pd_space_next_below(memory_map->code, mapping)) {
        bool is_exported = false;
        uint32_t callee = 0;
        if (has_file(mapping) && mapping->object->kind == PD_OBJECT_USER &&
            (mapping->object != holder || mapping->bias != binding->bias))
            TRY(pd_exported(gap->graph, mapping->object, binding->import, &is_exported, &callee));
        if (!is_exported)
            continue;
        binding->callee = holder && mapping->object != memory_map->program ? 0 : callee;
        binding->bias = mapping->bias;
        if ((holder = mapping->object) == memory_map->program)
            break;
    }
    return NULL;
}

static bool is_loader(const struct pd_object *object)
{
    const char *name = basename(object->path);
    return pd_starts_with(name, "ld-") || pd_starts_with(name, "ld.so");
}

/* A sample in a stub, or in the loader while it binds the name, has yet to get to the function. */
static perfdata_error *find_start(struct gap *gap, uint32_t import)
{
    const struct pd_object *object = gap->inner_mapping->object;
    uint32_t goal = gap->goal->function;
    gap->start = import;
    gap->bias = gap->outer_mapping->bias;
    if (callee_of(gap, import)->kind != PD_CALLEE_IMPORT)
        return NULL;
    bool is_exported;
    gap->start = 0;
    gap->bias = gap->inner_mapping->bias;
    if (goal)
        TRY(pd_exported(gap->graph, object, import, &is_exported, &gap->start));
    if (gap->start && (gap->start == goal || callee_of(gap, gap->start)->kind))
        return NULL;
    if ((object && is_loader(object) && !gap->start) ||
        (goal && callee_of(gap, goal)->kind && object == gap->outer_mapping->object)) {
        gap->start = 0;
        return NULL;
    }
    uint64_t stamp = gap->memory_map->mapped_stamp + 1;
    struct pd_bound_import *binding =
        &gap->restorer->bindings[pd_hash_pair(stamp, import) % COUNT_OF(gap->restorer->bindings)];
    if (binding->stamp != stamp || binding->import != import) {
        *binding = (struct pd_bound_import){.stamp = stamp, .import = import};
        TRY(bind(gap, binding));
    }
    gap->start = binding->callee;
    gap->bias = binding->bias;
    return NULL;
}

static perfdata_error *follow_direct_call(struct gap *gap, uint32_t callee)
{
    uint32_t goal = gap->goal->function;
    enum pd_passage passage;
    TRY(find_start(gap, callee));
    if (!gap->start || gap->start == goal || callee_of(gap, gap->start)->kind) {
        gap->call->usual = goal;
        if (gap->start != goal || !goal || gap->inner.address.is_return ||
            gap->outer.address.is_sure)
            return NULL;
        TRY(pd_read_exits(gap->graph, goal));
        if (!callee_of(gap, goal)->calls_itself)
            return NULL;
    }
    TRY(find_passage(gap, &passage));
    if (gap->start == goal && passage != PD_BY_CALLS)
        return NULL;
    return pd_find_call_path(&gap->restorer->paths, gap->start, goal, passage, &gap->path);
}

static bool is_trusted(const struct pd_indirect_call *call)
{
    enum { SHORTEST_STREAK = 6 };
    return call->streak >= (uint32_t)SHORTEST_STREAK << call->doublings;
}

/* A streak that has misled must be twice as long before it is trusted again. */
static perfdata_error *note_target(struct gap *gap, struct pd_indirect_call *call)
{
    enum { MOST_TARGETS = 64, MOST_DOUBLINGS = 20 };
    struct pd_map *targets = &gap->restorer->targets;
    uint32_t goal = gap->goal->function;
    size_t count = 0;
    if (call->last == goal) {
        call->streak += call->streak < UINT32_MAX;
        return NULL;
    }
    call->doublings += is_trusted(call) && call->doublings < MOST_DOUBLINGS;
    call->last = goal;
    call->streak = 1;
    MAP_FOREACH_MATCH (slot, targets, gap->call->indirect)
        count += slot->value == goal ? MOST_TARGETS : 1;
    return count < MOST_TARGETS ? pd_map_add(targets, gap->call->indirect, goal) : NULL;
}

/* No sample may show `main` or a thread's first function, if all they do is call a leaf. */
static perfdata_error *try_entries(struct gap *gap)
{
    enum { MOST_ENTRIES = 32 };
    const pd_callee_list *entries;
    size_t proven = 0;
    TRY(pd_find_entries(gap->graph, gap->inner_mapping->object, &entries));
    for (size_t i = 0; entries->count <= MOST_ENTRIES && i < entries->count; i++) {
        struct pd_call_path path;
        TRY(pd_find_call_path(&gap->restorer->paths, entries->items[i], gap->goal->function,
                              PD_BY_CALLS, &path));
        if (path.is_proven)
            gap->path = proven++ ? (struct pd_call_path){0} : path;
    }
    return NULL;
}

/* An indirect call is taken to have gone where earlier samples show that it does: to the only one
 * of those functions that calls the inner one, or else to one that it has long kept to. */
static perfdata_error *follow_indirect_call(struct gap *gap)
{
    struct pd_restorer *restorer = gap->restorer;
    uint32_t goal = gap->goal->function;
    enum pd_passage passage;
    if (goal && gap->call->likely)
        TRY(follow_direct_call(gap, gap->call->likely));
    if (!goal || gap->path.is_proven)
        return NULL;
    gap->path.count = 0;
    if (gap->outer.address.is_sure)
        return NULL;
    TRY(find_passage(gap, &passage));
    if (!gap->call->indirect)
        TRY(VEC_EXTEND(&restorer->indirect_calls,
                       gap->call->indirect = restorer->indirect_calls.count + 1));
    struct pd_indirect_call *call = &restorer->indirect_calls.items[gap->call->indirect - 1];
    if (passage != PD_BY_CALLS)
        return note_target(gap, call);
    struct pd_call_path usual = {0};
    size_t proven = 0;
    MAP_FOREACH_MATCH (slot, &restorer->targets, gap->call->indirect) {
        struct pd_call_path path;
        TRY(pd_find_call_path(&restorer->paths, slot->value, goal, passage, &path));
        if (path.is_proven)
            gap->path = proven++ ? (struct pd_call_path){0} : path;
        if (slot->value == call->last && is_trusted(call))
            usual = path;
    }
    if (usual.is_proven || (!proven && usual.count && callee_of(gap, call->last)->calls_indirectly))
        gap->path = usual;
    gap->bias = gap->outer_mapping->bias;
    return proven || gap->path.count ? NULL : try_entries(gap);
}

/* The functions of a path are in the objects of its two ends. */
static void list_addresses(const struct gap *gap, struct pd_missing_callers *missing)
{
    for (size_t i = 0; i < gap->path.count; i++) {
        struct pd_call_step step = gap->path.steps[i];
        const struct pd_callee *holder = callee_of(gap, step.holder ?: step.function);
        bool is_inner = holder->object == gap->inner_mapping->object;
        uint64_t start = holder->start + (is_inner ? gap->inner_mapping->bias : gap->bias);
        const struct pd_mapping *mapping = pd_memory_map_find(gap->memory_map, start);
        if (!mapping || mapping->object != holder->object || start - mapping->bias != holder->start)
            return;
        missing->addresses[missing->count++] = (struct pd_address){.value = start + step.end,
                                                                   .mode = MODE_USER,
                                                                   .is_return = step.holder != 0,
                                                                   .is_function = !step.holder,
                                                                   .inference = PD_RESTORED};
    }
}

perfdata_error *pd_restore_callers(struct pd_restorer *restorer,
                                   const struct pd_memory_map *memory_map,
                                   struct pd_framed_address outer, struct pd_framed_address inner,
                                   struct pd_missing_callers *missing)
{
    missing->count = 0;
    TRY(VEC_EXTEND(&restorer->frames, (size_t)MAX(outer.frame, inner.frame) + 1));
    struct gap gap = {restorer,
                      &restorer->paths.graph,
                      memory_map,
                      outer,
                      inner,
                      .call = &restorer->frames.items[outer.frame],
                      .goal = &restorer->frames.items[inner.frame],
                      .outer_mapping = pd_memory_map_find(memory_map, inside(outer))};
    TRY(find_callee(&gap));
    if (!gap.call->callee || !has_file(gap.outer_mapping) || inner.address.mode != MODE_USER ||
        (gap.call->callee == PD_INDIRECT_CALL && outer.address.is_sure && !gap.call->likely) ||
        !(gap.inner_mapping = pd_memory_map_find(memory_map, inside(inner))))
        return NULL;
    TRY(find_function(&gap));
    if (!gap.goal->function && gap.graph->tables->finder->header->simpleperf)
        return NULL; /* a Java frame stands above that of the interpreter which runs it */
    TRY(gap.call->callee == PD_INDIRECT_CALL ? follow_indirect_call(&gap)
                                             : follow_direct_call(&gap, gap.call->callee));
    list_addresses(&gap, missing);
    return NULL;
}

void pd_restorer_free(struct pd_restorer *restorer)
{
    pd_call_paths_free(&restorer->paths);
    VEC_FREE(&restorer->frames);
    VEC_FREE(&restorer->indirect_calls);
    pd_map_free(&restorer->targets);
}
