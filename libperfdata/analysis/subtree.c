#include "analysis/subtree.h"

#include "analysis/scope.h"

/* The reached stacks are marked in a set of bits, and counted in the order of their numbers, in
 * which a parent comes before its children. One pass backwards then sizes each one's part of the
 * tree, and one forwards puts it in its place. */

enum { BYTES_PER_NODE = sizeof(struct pd_subtree_node) + 2 * sizeof(uint32_t) };

struct pd_stack_bits {
    uint64_t bits;
    uint32_t marked_before;
};

struct builder {
    const struct pd_stack *stacks;
    const struct pd_frame *frames;
    struct pd_stack_bits *words;
    size_t word_count;
    /* By a stack's turn among the marked ones: how many descendants it has; and once it has been
     * placed, the place of its next child. */
    uint32_t *next;
};

static bool mark(struct pd_stack_bits *words, uint32_t stack)
{
    uint64_t before = words[stack / 64].bits;
    return before != (words[stack / 64].bits |= BIT(stack % 64));
}

/* Returns how many. */
static size_t mark_reached(struct builder *builder, const pd_stack_costs *stack_costs)
{
    mark(builder->words, 0);
    VEC_FOREACH (summed, stack_costs)
        for (uint32_t stack = summed->stack; mark(builder->words, stack);)
            stack = builder->stacks[stack].parent;
    size_t count = 0;
    for (size_t i = 0; i < builder->word_count; i++) {
        builder->words[i].marked_before = count;
        count += __builtin_popcountll(builder->words[i].bits);
    }
    return count;
}

static uint32_t turn_of(const struct pd_stack_bits *words, uint32_t stack)
{
    struct pd_stack_bits word = words[stack / 64];
    return word.marked_before + __builtin_popcountll(word.bits & (BIT(stack % 64) - 1));
}

static uint32_t turn_of_parent(const struct builder *builder, uint32_t stack, uint32_t turn)
{
    uint32_t parent = builder->stacks[stack].parent;
    return parent + 1 == stack ? turn - 1 : turn_of(builder->words, parent);
}

static void count_descendants(const struct builder *builder, uint32_t turn)
{
    for (size_t i = builder->word_count; i--;) {
        for (uint64_t bits = builder->words[i].bits; bits && --turn;) {
            unsigned last = 63 - __builtin_clzll(bits);
            bits ^= BIT(last);
            builder->next[turn_of_parent(builder, i * 64 + last, turn)] += builder->next[turn] + 1;
        }
    }
}

/* Leaves each stack's place in `places`, by its turn. */
static void place_nodes(const struct builder *builder, struct pd_subtree_node *nodes,
                        uint32_t *places)
{
    uint32_t *next = builder->next, turn = 1;
    nodes[0] = (struct pd_subtree_node){.end = next[0] + 1};
    places[0] = 0;
    next[0] = 1;
    for (size_t i = 0; i < builder->word_count; i++) {
        for (uint64_t bits = builder->words[i].bits ^ !i; bits; bits &= bits - 1, turn++) {
            uint32_t stack = i * 64 + __builtin_ctzll(bits);
            uint32_t parent = turn_of_parent(builder, stack, turn), place = next[parent];
            const struct pd_frame *frame = &builder->frames[builder->stacks[stack].frame];
            next[parent] += next[turn] + 1;
            nodes[place] = (struct pd_subtree_node){.first_location = frame->first_location,
                                                    .levels = frame->levels,
                                                    .inference = frame->inference,
                                                    .parent = places[parent],
                                                    .end = next[parent]};
            next[turn] = place + 1;
            places[turn] = place;
        }
    }
}

/* Until now a node's `sum_before` has been the number of its cost, from 1. */
static perfdata_error *add_up(struct pd_subtree *subtree, const pd_stack_costs *stack_costs)
{
    AUTO_FREE uint32_t *order = calloc(stack_costs->count + 1, sizeof *order);
    TRY_ALLOC(order);
    uint32_t count = 0;
    for (size_t i = 0; i <= subtree->count; i++) {
        order[count] = subtree->nodes[i].sum_before;
        subtree->nodes[i].sum_before = count;
        count += order[count] != 0;
    }
    TRY(VEC_EXTEND(&subtree->sums, (size_t)count + 1));
    for (size_t i = 0; i < count; i++) {
        subtree->sums.items[i + 1] = subtree->sums.items[i];
        pd_cost_add(&subtree->sums.items[i + 1], stack_costs->items[order[i] - 1].cost);
    }
    return NULL;
}

/* By a stack's turn: its node. */
static uint32_t *places_of(const struct pd_subtree *subtree)
{
    return (uint32_t *)&subtree->nodes[subtree->count + 1] + subtree->count;
}

perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_stack_costs *stack_costs)
{
    struct builder builder = {.stacks = profile->stacks.items,
                              .frames = profile->frames.items,
                              .word_count = howmany(profile->stacks.count, 64)};
    AUTO_FREE struct pd_stack_bits *words = builder.words =
        calloc(builder.word_count, sizeof *words);
    TRY_ALLOC(words);
    size_t count = mark_reached(&builder, stack_costs);
    if (!subtree->nodes || count >= subtree->capacity) {
        pd_subtree_free(subtree);
        TRY_ALLOC(count < SIZE_MAX / BYTES_PER_NODE);
        TRY_ALLOC(subtree->nodes = pd_table_alloc((count + 1) * BYTES_PER_NODE));
        subtree->capacity = count + 1;
    }
    subtree->profile = profile;
    subtree->count = count;
    subtree->sums.count = 0;
    subtree->nodes[count] = (struct pd_subtree_node){0};
    builder.next = memset(&subtree->nodes[count + 1], 0, count * sizeof *builder.next);
    uint32_t *places = places_of(subtree);
    count_descendants(&builder, count);
    place_nodes(&builder, subtree->nodes, places);
    for (size_t i = 0; i < stack_costs->count; i++)
        subtree->nodes[places[turn_of(builder.words, stack_costs->items[i].stack)]].sum_before =
            i + 1;
    free(subtree->stacks);
    subtree->stacks = TAKE(words);
    return add_up(subtree, stack_costs);
}

/* The `sum_before` of a stack's node. It had a cost when the subtree was built. */
static uint32_t pd_sum_before(const struct pd_subtree *subtree, uint32_t stack)
{
    return subtree->nodes[places_of(subtree)[turn_of(subtree->stacks, stack)]].sum_before;
}

void pd_subtree_sum_again(struct pd_subtree *subtree, const pd_stack_costs *stack_costs)
{
    struct pd_cost *sums = memset(subtree->sums.items, 0, subtree->sums.count * sizeof *sums);
    VEC_FOREACH (summed, stack_costs)
        sums[pd_sum_before(subtree, summed->stack) + 1] = summed->cost;
    for (size_t i = 1; i < subtree->sums.count; i++)
        pd_cost_add(&sums[i], sums[i - 1]);
}

void pd_subtree_free(struct pd_subtree *subtree)
{
    pd_table_free(subtree->nodes, subtree->capacity * BYTES_PER_NODE);
    VEC_FREE(&subtree->sums);
    free(subtree->stacks);
    *subtree = (struct pd_subtree){0};
}

/* Self and total cost, by function, by line or by any other key of a location. */
/* A key's total is the cost under each of its outermost nodes, so recursion counts once and no
 * stack is walked to its root. */

static uint32_t innermost_key(const struct pd_subtree *subtree, const uint32_t *keys, uint32_t node)
{
    for (; node; node = subtree->nodes[node].parent) {
        const struct pd_subtree_node *at = &subtree->nodes[node];
        for (uint32_t level = 0; level < at->levels; level++)
            if (keys[at->first_location + level])
                return keys[at->first_location + level];
    }
    return 0;
}

perfdata_error *pd_sum_by_key(const struct pd_subtree *subtree, struct pd_keys keys,
                              struct pd_stop stop, struct pd_total **result)
{
    AUTO_FREE struct pd_total *totals = calloc(keys.count, sizeof *totals);
    AUTO_FREE uint32_t *counted_until = calloc(keys.count, sizeof *counted_until);
    TRY_ALLOC(totals && counted_until);
    counted_until[0] = UINT32_MAX;
    size_t steps = 0;
    for (uint32_t node = 0; node < subtree->count; node++) {
        TRY(pd_stop_check_at(stop, steps++));
        const struct pd_subtree_node *at = &subtree->nodes[node];
        /* A first child has the cost of a parent that has none of its own and no other child. */
        bool is_heir = node && at[-1].end == at->end && at[-1].sum_before == at->sum_before;
        if (!is_heir && !pd_cost_under(subtree, node).samples) {
            node = at->end - 1;
            continue;
        }
        for (uint32_t level = 0; level < at->levels; level++) {
            uint32_t key = keys.of_location[at->first_location + level];
            if (counted_until[key] <= node) {
                counted_until[key] = at->end;
                pd_cost_add(&totals[key].total, pd_cost_under(subtree, node));
            }
        }
        if (pd_has_own_cost(subtree, node))
            pd_cost_add(&totals[innermost_key(subtree, keys.of_location, node)].self,
                        pd_own_cost(subtree, node));
    }
    *result = TAKE(totals);
    return NULL;
}

perfdata_error *pd_sum_by_function(const struct pd_subtree *subtree, struct pd_stop stop,
                                   struct pd_total **totals)
{
    const struct pd_profile *profile = subtree->profile;
    AUTO_FREE uint32_t *functions = calloc(profile->locations.count, sizeof *functions);
    TRY_ALLOC(functions);
    for (size_t i = 0; i < profile->locations.count; i++)
        functions[i] = profile->locations.items[i].function;
    struct pd_keys keys = {.of_location = functions, .count = profile->functions.count};
    return pd_sum_by_key(subtree, keys, stop, totals);
}

/* Frames can share locations, so each is given a location of its own number. */
perfdata_error *pd_sum_by_frame(const struct pd_profile *profile, const pd_stack_costs *stack_costs,
                                struct pd_keys keys, struct pd_stop stop, struct pd_total **totals)
{
    struct pd_profile flat = *profile;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_frame *frames = flat.frames.items =
        calloc(flat.frames.count, sizeof *frames);
    TRY_ALLOC(frames);
    for (uint32_t i = 1; i < flat.frames.count; i++)
        frames[i] = (struct pd_frame){.first_location = i, .levels = 1};
    TRY(pd_subtree_build(&subtree, &flat, stack_costs));
    return pd_sum_by_key(&subtree, keys, stop, totals);
}

/* Until its last entry is made, an account's `end` is the place of its next. */
perfdata_error *pd_sorted_samples_open(struct pd_sorted_samples *sorted,
                                       const struct pd_subtree *subtree)
{
    uint64_t count = VEC_LAST(&subtree->sums)->samples;
    TRY_ALLOC(count < SIZE_MAX / sizeof *sorted->entries);
    sorted->count = count;
    TRY_ALLOC(sorted->entries = pd_table_alloc((count + 1) * sizeof *sorted->entries));
    TRY_ALLOC(sorted->stacks = calloc(subtree->sums.count, sizeof *sorted->stacks));
    for (size_t i = 0; i < subtree->sums.count; i++)
        sorted->stacks[i].end = subtree->sums.items[i].samples;
    return NULL;
}

void pd_sorted_samples_add(struct pd_sorted_samples *sorted, const struct pd_subtree *subtree,
                           const struct pd_sample_origin *origin, const pd_sample_list *samples)
{
    VEC_FOREACH (sample, samples) {
        struct pd_stack_samples *of_stack = &sorted->stacks[pd_sum_before(subtree, sample->stack)];
        of_stack->stack = sample->stack;
        sorted->entries[of_stack->end++] = (struct pd_sorted_sample){
            .elapsed_ns =
                sample->time_ns == PD_UNKNOWN ? UINT64_MAX : pd_elapsed(origin, sample->time_ns),
            .period = sample->period,
            .task = sample->task,
            .cpu = sample->cpu};
    }
}

perfdata_error *pd_sorted_samples_sum(const struct pd_sorted_samples *sorted,
                                      const struct perfdata_filter *filter, const bool *kept_tasks,
                                      struct pd_subtree *subtree, pd_stack_costs *stack_costs)
{
    uint64_t first = filter->from_ns,
             last = filter->to_ns ? filter->to_ns - 1 : UINT64_MAX - !!first;
    const struct pd_sorted_sample *entry = sorted->entries;
    struct pd_cost sum = {0};
    TRY(VEC_RESERVE(stack_costs, subtree->sums.count));
    stack_costs->count = 0;
    for (size_t i = 0; i + 1 < subtree->sums.count; i++) {
        struct pd_cost cost = {0};
        for (; entry < sorted->entries + sorted->stacks[i].end; entry++) {
            bool is_kept = (entry->elapsed_ns - first <= last - first) & kept_tasks[entry->task] &
                           pd_is_listed(filter->cpus, entry->cpu);
            pd_cost_add(&cost,
                        (struct pd_cost){.samples = is_kept, .period = is_kept * entry->period});
        }
        stack_costs->items[stack_costs->count] =
            (struct pd_stack_cost){.cost = cost, .stack = sorted->stacks[i].stack};
        stack_costs->count += cost.samples > 0;
        pd_cost_add(&sum, cost);
        subtree->sums.items[i + 1] = sum;
    }
    return NULL;
}

void pd_sorted_samples_free(struct pd_sorted_samples *sorted)
{
    pd_table_free(sorted->entries, (sorted->count + 1) * sizeof *sorted->entries);
    free(sorted->stacks);
    *sorted = (struct pd_sorted_samples){0};
}
