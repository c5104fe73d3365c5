/* Each explanation of a gain proposes a group of nodes within which cost may have moved. If the
 * group as a whole did not grow, nothing was added. Each takes time linear in the tree. */
#include "diff/moves.h"

#include <math.h>

enum {
    SAMPLES_TO_MISS = 5, /* a call is absent from a side that should have had so many of it */
    MOST_OWNERS = 200,
};

static const double owners_coverage = 0.8; /* of a gain */
static const double loss_alpha = 0.01;

struct call {
    double cost[PD_SIDES];
};

struct calls {
    struct call *list;
    size_t count;
    uint32_t *of_node; /* from 1; 0 for the nodes of a one-sided function */
};

static void free_calls(struct calls *calls)
{
    free(calls->list);
    free(calls->of_node);
}

/* Numbers the calls between functions that both sides have, passing over the others. */
static perfdata_error *number_calls(const struct pd_comparison *comparison, struct calls *calls)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO(pd_map_free) struct pd_map index = {0};
    AUTO_FREE uint32_t *shared = calloc(pd_node_count(tree), sizeof *shared);
    TRY_ALLOC(shared);

    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        uint32_t function = pd_node_function(tree, node),
                 caller = shared[pd_node_parent(tree, node)];
        shared[node] = pd_is_one_sided(comparison, function) ? caller : function;
        if (shared[node] != function)
            continue;
        uint64_t key = (uint64_t)caller << 32 | function;
        if ((calls->of_node[node] = pd_map_get(&index, key)))
            continue;
        calls->of_node[node] = ++calls->count;
        TRY(pd_map_add(&index, key, calls->of_node[node]));
    }
    return NULL;
}

static perfdata_error *weigh_calls(const struct pd_comparison *comparison, struct calls *calls,
                                   enum pd_side side)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO_FREE double *below = calloc(pd_node_count(tree), sizeof *below);
    TRY_ALLOC(below);
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--) {
        double cost = below[node] + comparison->nodes[side][node];
        below[pd_node_parent(tree, node)] += cost;
        calls->list[calls->of_node[node]].cost[side] += cost;
    }
    return NULL;
}

static bool is_absent(const struct pd_noise_model *model, const struct call *call,
                      enum pd_side side)
{
    return call->cost[side] <= 0 && call->cost[!side] * (double)model->runs[side] >=
                                        SAMPLES_TO_MISS * model->sample_period[side];
}

static perfdata_error *find_owners(const struct pd_comparison *comparison, uint32_t *owners)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    AUTO(free_calls) struct calls calls = {0};
    TRY_ALLOC(calls.of_node = calloc(pd_node_count(tree), sizeof *calls.of_node));
    TRY(number_calls(comparison, &calls));
    TRY_ALLOC(calls.list = calloc(calls.count + 1, sizeof *calls.list));
    TRY(weigh_calls(comparison, &calls, PD_BASE));
    TRY(weigh_calls(comparison, &calls, PD_HEAD));
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        const struct call *call = &calls.list[calls.of_node[node]];
        bool shared = calls.of_node[node] && !is_absent(&comparison->model, call, PD_BASE) &&
                      !is_absent(&comparison->model, call, PD_HEAD);
        owners[node] = shared ? pd_node_function(tree, node) : owners[pd_node_parent(tree, node)];
    }
    return NULL;
}

perfdata_error *pd_moves_init(struct pd_moves *moves)
{
    const struct pd_merged_tree *tree = &moves->comparison->tree;
    TRY_ALLOC(moves->owners = calloc(pd_node_count(tree), sizeof *moves->owners));
    TRY_ALLOC(moves->group = calloc(pd_node_count(tree), sizeof *moves->group));
    TRY_ALLOC(moves->rest = calloc(pd_node_count(tree), sizeof *moves->rest));
    TRY_ALLOC(moves->chosen = calloc(tree->functions.count, sizeof *moves->chosen));
    TRY_ALLOC(moves->sums = calloc(tree->functions.count, sizeof *moves->sums));
    return find_owners(moves->comparison, moves->owners);
}

void pd_moves_free(struct pd_moves *moves)
{
    free(moves->owners);
    free(moves->group);
    free(moves->rest);
    free(moves->chosen);
    free(moves->sums);
}

static void clear_scratch(struct pd_moves *moves)
{
    const struct pd_merged_tree *tree = &moves->comparison->tree;
    memset(moves->group, 0, pd_node_count(tree) * sizeof *moves->group);
    memset(moves->chosen, 0, tree->functions.count * sizeof *moves->chosen);
    memset(moves->sums, 0, tree->functions.count * sizeof *moves->sums);
}

static uint32_t largest_sum(const struct pd_moves *moves)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < moves->comparison->tree.functions.count; i++)
        if (moves->sums[i] > moves->sums[best])
            best = i;
    return best;
}

/* Groups all the cost of the owners that hold most of the gain. Returns the foremost. */
static uint32_t group_owners(struct pd_moves *moves, const struct pd_growth *growth)
{
    size_t nodes = pd_node_count(&moves->comparison->tree);
    clear_scratch(moves);
    for (uint32_t node = 0; node < nodes; node++)
        if (growth->nodes[node])
            moves->sums[moves->owners[node]] += pd_node_gain(moves->comparison, node, growth->to);
    uint32_t foremost = largest_sum(moves);
    double covered = 0;
    for (int i = 0; i < MOST_OWNERS && covered < owners_coverage * growth->gain; i++) {
        uint32_t owner = largest_sum(moves);
        covered += moves->sums[owner];
        moves->sums[owner] = 0;
        moves->chosen[owner] = true;
    }
    for (uint32_t node = 0; node < nodes; node++)
        moves->group[node] = moves->chosen[moves->owners[node]];
    return foremost;
}

/* The function was inlined into a caller, or is no longer, at some of its call sites. */
static void group_callers(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_merged_tree *tree = &moves->comparison->tree;
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        moves->group[pd_node_parent(tree, node)] |= growth->nodes[node];
}

static void group_callees(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_merged_tree *tree = &moves->comparison->tree;
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        moves->group[node] = growth->nodes[pd_node_parent(tree, node)];
}

/* The compiler interleaves the functions that it inlines, and samples stray among them. */
static void group_inlined_together(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_merged_tree *tree = &moves->comparison->tree;
    bool *group = moves->group;
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--) {
        group[node] |= growth->nodes[node];
        group[pd_node_parent(tree, node)] |= group[node] && tree->inlined.items[node];
    }
    for (uint32_t node = 1; node < pd_node_count(tree); node++)
        group[node] |= tree->inlined.items[node] && group[pd_node_parent(tree, node)];
}

/* Without call stacks, or where frame pointers skip a caller, the function that code was taken out
 * of or put into appears beside it. Two that both sides have are never taken for such a pair.
 * Other new functions join the group, so that a rename's loss is not counted twice. */
static void group_replaced_siblings(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_comparison *comparison = moves->comparison;
    const struct pd_merged_tree *tree = &comparison->tree;
    bool is_new = pd_is_one_sided(comparison, growth->function);
    for (uint32_t i = 1; i < tree->functions.count; i++) {
        const struct pd_series *series = &comparison->functions[PD_SELF][i];
        moves->chosen[i] =
            pd_is_one_sided(comparison, i) ||
            (is_new && -pd_gain(comparison, series, growth->to) > growth->gain / 10 &&
             pd_p_value(&comparison->model, series, !growth->to) < loss_alpha);
    }
    group_callers(moves, growth);
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--)
        moves->group[node] =
            moves->group[pd_node_parent(tree, node)] && moves->chosen[pd_node_function(tree, node)];
    moves->group[0] = false;
}

static bool group_has_grown(const struct pd_moves *moves, const struct pd_growth *growth,
                            const struct pd_series *group)
{
    const struct pd_comparison *comparison = moves->comparison;
    double before = pd_mean(&comparison->model, group, !growth->to);
    return pd_has_grown(comparison, group, growth->to, fmin(before, growth->gain), growth->alpha);
}

/* Whether the rest of the group clearly lost about as much as was gained. */
static bool is_traded(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_comparison *comparison = moves->comparison;
    for (uint32_t node = 0; node < pd_node_count(&comparison->tree); node++) {
        moves->rest[node] = moves->group[node] && !growth->nodes[node];
        moves->group[node] |= growth->nodes[node];
    }
    struct pd_series rest = pd_measure_nodes(comparison, moves->rest);
    double loss = -pd_gain(comparison, &rest, growth->to);
    if (loss < growth->gain / 2 || loss > growth->gain * 2 ||
        pd_p_value(&comparison->model, &rest, !growth->to) >= loss_alpha)
        return false;
    struct pd_series group = pd_measure_nodes(comparison, moves->group);
    return !group_has_grown(moves, growth, &group);
}

/* Several functions of a group can have moved at once, so the likeliest source is the one whose
 * loss is most like the gain. That of an inclusive gain is among the group's other callers. */
static uint32_t find_loser(struct pd_moves *moves, const struct pd_growth *growth)
{
    const struct pd_comparison *comparison = moves->comparison;
    const struct pd_merged_tree *tree = &comparison->tree;
    double *losses = memset(moves->sums, 0, tree->functions.count * sizeof *moves->sums);
    memset(moves->rest, 0, pd_node_count(tree) * sizeof *moves->rest);
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--) {
        uint32_t function = pd_node_function(tree, node);
        if (growth->nodes[node] || !(moves->group[node] || moves->rest[node]))
            continue;
        if (growth->kind == PD_SELF) {
            losses[function] -= pd_node_gain(comparison, node, growth->to);
        } else {
            losses[function] =
                -pd_gain(comparison, &comparison->functions[PD_INCLUSIVE][function], growth->to);
            moves->rest[pd_node_parent(tree, node)] = true;
        }
    }
    uint32_t best = 0;
    for (uint32_t i = 1; i < tree->functions.count; i++)
        if (losses[i] > 0 &&
            (!best || fabs(log(losses[i] / growth->gain)) < fabs(log(losses[best] / growth->gain))))
            best = i;
    return best;
}

enum pd_outcome pd_trace_gain(struct pd_moves *moves, const struct pd_growth *growth,
                              uint32_t *loser)
{
    static void (*const relatives[])(struct pd_moves *, const struct pd_growth *) = {
        group_callers, group_callees, group_inlined_together, group_replaced_siblings};
    const struct pd_comparison *comparison = moves->comparison;
    uint32_t owner = group_owners(moves, growth);
    struct pd_series owned = pd_measure_nodes(comparison, moves->group);
    bool grown = group_has_grown(moves, growth, &owned);
    if (!grown && pd_gain(comparison, &owned, growth->to) < growth->gain / 2) {
        *loser = find_loser(moves, growth);
        return PD_GAIN_MOVED;
    }
    for (size_t i = 0; growth->kind == PD_SELF && i < COUNT_OF(relatives); i++) {
        clear_scratch(moves);
        relatives[i](moves, growth);
        if (is_traded(moves, growth)) {
            *loser = find_loser(moves, growth);
            return PD_GAIN_TRADED;
        }
    }
    bool in_new_calls = growth->kind == PD_SELF ? owner != growth->function
                                                : pd_is_one_sided(comparison, growth->function);
    return grown || !in_new_calls ? PD_GAIN_ADDED : PD_GAIN_UNPROVEN;
}
