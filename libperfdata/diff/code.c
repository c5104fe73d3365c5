#include "diff/code.h"

#include "store/read/questions.h"

enum { STATES = PERFDATA_DIFF_CODE_CHANGED + 1 };

/* Code that stayed shares caches and predictors with the code that moved. */
static const double neighbours_exposure = 0.25;

/* A function that was inlined in many places has changed if a quarter of its cost has. */
static const double weight_of_changed = 3;

perfdata_error *pd_code_changes_note(struct pd_code_changes *code, struct pd_variant seen,
                                     enum pd_side side)
{
    uint64_t key = pd_hash_pair(seen.function, seen.fingerprint);
    uint64_t place = pd_map_get(&code->index, key);
    if (!place) {
        TRY(VEC_PUSH(&code->variants, seen));
        return pd_map_add(&code->index, key, code->variants.count);
    }
    code->variants.items[place - 1].address[side] = seen.address[side];
    code->variants.items[place - 1].cost[side] += seen.cost[side];
    return NULL;
}

perfdata_error *pd_code_changes_add(struct pd_code_changes *code, perfdata_db *db, int64_t id,
                                    const struct pd_run_map *map, const pd_stack_costs *stack_costs,
                                    enum pd_side side)
{
    const struct pd_profile *profile = map->profile;
    AUTO_VEC pd_stored_ranges ranges = {0};
    AUTO(pd_map_free) struct pd_map by_start = {0};
    AUTO_FREE double *costs = calloc(profile->frames.count, sizeof *costs);
    TRY_ALLOC(costs);
    TRY(pd_load_ranges(db, id, &ranges));
    VEC_FOREACH (range, &ranges)
        TRY(pd_map_add_pointer(&by_start, pd_hash_pair(range->object, range->offset), range));
    VEC_FOREACH (summed, stack_costs)
        costs[profile->stacks.items[summed->stack].frame] += (double)summed->cost.period;
    VEC_FOREACH (frame, &profile->frames) {
        const struct pd_stored_range *range = pd_map_get_pointer(
            &by_start, pd_hash_pair(frame->object, frame->offset - frame->symbol_offset));
        if (!range || !range->fingerprint || !frame->levels)
            continue;
        struct pd_location host =
            profile->locations.items[frame->first_location + frame->levels - 1];
        struct pd_variant seen = {.function = map->functions[host.function],
                                  .fingerprint = range->fingerprint};
        seen.address[side] = range->address;
        seen.cost[side] = 1 + costs[frame - profile->frames.items];
        TRY(pd_code_changes_note(code, seen, side));
    }
    return NULL;
}

/* The costliest ranges decide, since a run can miss a clone or a cold part by chance. */
static enum perfdata_diff_code compare_ranges(const struct pd_variant *base,
                                              const struct pd_variant *head)
{
    if (!base || !head)
        return PERFDATA_DIFF_CODE_UNKNOWN;
    if (base->cost[PD_HEAD] <= 0 || head->cost[PD_BASE] <= 0)
        return PERFDATA_DIFF_CODE_CHANGED;
    return head->address[PD_BASE] == head->address[PD_HEAD] ? PERFDATA_DIFF_CODE_SAME
                                                            : PERFDATA_DIFF_CODE_RELOCATED;
}

/* An inlined function has the state of the function that holds it. */
static perfdata_error *find_node_states(const struct pd_code_changes *code,
                                        const struct pd_merged_tree *tree, uint8_t *states)
{
    AUTO_FREE const struct pd_variant *(*costliest)[PD_SIDES] =
        calloc(tree->functions.count, sizeof *costliest);
    TRY_ALLOC(costliest);
    VEC_FOREACH (variant, &code->variants) {
        for (int side = 0; side < PD_SIDES; side++) {
            const struct pd_variant **best = &costliest[variant->function][side];
            if (variant->cost[side] > (*best ? (*best)->cost[side] : 0))
                *best = variant;
        }
    }
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        const struct pd_variant **own = costliest[pd_node_function(tree, node)];
        states[node] = tree->inlined.items[node] ? states[pd_node_parent(tree, node)]
                                                 : compare_ranges(own[PD_BASE], own[PD_HEAD]);
    }
    return NULL;
}

perfdata_error *pd_code_changes_settle(struct pd_code_changes *code,
                                       const struct pd_merged_tree *tree,
                                       double *const costs[PD_SIDES])
{
    const double trace = 1e-12; /* lets a mere caller have a state */
    AUTO_FREE uint8_t *states = calloc(pd_node_count(tree), sizeof *states);
    AUTO_FREE double(*shares)[STATES] = calloc(tree->functions.count, sizeof *shares);
    TRY_ALLOC(code->of_function = calloc(tree->functions.count, sizeof *code->of_function));
    TRY_ALLOC(code->exposure = calloc(pd_node_count(tree), sizeof *code->exposure));
    TRY_ALLOC(states && shares);
    TRY(find_node_states(code, tree, states));
    double whole = 0, relocated = 0;
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        double cost = costs[PD_BASE][node] + costs[PD_HEAD][node] + trace;
        uint32_t function = pd_node_function(tree, node);
        whole += cost;
        relocated += states[node] == PERFDATA_DIFF_CODE_RELOCATED ? cost : 0;
        shares[function][states[node]] +=
            states[node] == PERFDATA_DIFF_CODE_CHANGED ? weight_of_changed * cost : cost;
        if (shares[function][states[node]] > shares[function][code->of_function[function]])
            code->of_function[function] = states[node];
    }
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        code->exposure[node] = states[node] == PERFDATA_DIFF_CODE_SAME
                                   ? neighbours_exposure * relocated / whole
                                   : states[node] == PERFDATA_DIFF_CODE_RELOCATED;
    return NULL;
}

void pd_code_changes_free(struct pd_code_changes *code)
{
    VEC_FREE(&code->variants);
    pd_map_free(&code->index);
    free(code->of_function);
    free(code->exposure);
}
