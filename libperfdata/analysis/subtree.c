#include "analysis/subtree.h"

/* The stacks that end a node are marked in a set of bits, and counted in the order of their
 * numbers, in which a parent comes before its children. One pass backwards then sizes each node's
 * part of the tree, and one forwards puts it in its place. */

enum { BYTES_PER_NODE = sizeof(struct pd_subtree_node) + sizeof(uint32_t), LOOKAHEAD = 16 };

struct pd_stack_bits {
    uint64_t bits;
    uint32_t marked_before;
};

/* A node, by its turn among the marked stacks. */
struct turn {
    uint32_t parent;
    uint32_t next; /* how many descendants it has; once it is placed, where its next child goes */
};

struct builder {
    const struct pd_stack *stacks;
    const struct pd_frame *frames; /* NULL unless some are joined */
    struct pd_stack_bits *words;
    uint64_t *reached; /* a bit for each stack */
    size_t word_count, count;
    struct turn *turns;
};

static void free_builder(struct builder *builder)
{
    free(builder->words);
    free(builder->reached);
    pd_table_free(builder->turns, builder->count * sizeof *builder->turns);
}

static void end_node(const struct builder *builder, uint32_t stack)
{
    builder->words[stack / 64].bits |= BIT(stack % 64);
}

static void mark(struct builder *builder, const pd_stack_costs *stack_costs)
{
    uint64_t *reached = builder->reached;
    reached[0] = builder->words[0].bits = 1;
    VEC_FOREACH (summed, stack_costs) {
        end_node(builder, summed->stack);
        for (uint32_t stack = summed->stack; !(reached[stack / 64] & BIT(stack % 64));) {
            struct pd_stack own = builder->stacks[stack];
            reached[stack / 64] |= BIT(stack % 64);
            /* The processor can go on before the parent is read, as long as it is the usual one. */
            if (__builtin_expect(own.parent != --stack, 0) ||
                (builder->frames && builder->frames[own.frame].inference & PD_JOINED))
                end_node(builder, stack = own.parent);
        }
    }
    for (size_t i = 0; i < builder->word_count; i++) {
        builder->words[i].marked_before = builder->count;
        builder->count += pd_count_bits(builder->words[i].bits);
    }
}

static uint32_t turn_of(const struct pd_stack_bits *words, uint32_t stack)
{
    struct pd_stack_bits word = words[stack / 64];
    return word.marked_before + pd_count_bits(word.bits & (BIT(stack % 64) - 1));
}

/* There is one. */
static uint32_t reached_after(const struct builder *builder, uint32_t stack)
{
    size_t word = ++stack / 64;
    uint64_t bits = builder->reached[word] & UINT64_MAX << stack % 64;
    while (!bits)
        bits = builder->reached[++word];
    return word * 64 + __builtin_ctzll(bits);
}

static void count_descendants(const struct builder *builder)
{
    struct turn *turns = builder->turns;
    uint32_t turn = 1, last = 0;
    for (size_t i = 0; i < builder->word_count; i++) {
        for (uint64_t bits = builder->words[i].bits ^ !i; bits; bits &= bits - 1) {
            turns[turn++].parent =
                turn_of(builder->words, builder->stacks[reached_after(builder, last)].parent);
            last = i * 64 + __builtin_ctzll(bits);
        }
    }
    while (--turn) {
        __builtin_prefetch(&turns[turns[turn - MIN(turn, LOOKAHEAD)].parent]);
        turns[turns[turn].parent].next += turns[turn].next + 1;
    }
}

/* Leaves each node's place in `places`, by its turn. */
static void place_nodes(const struct builder *builder, struct pd_subtree_node *nodes,
                        uint32_t *places)
{
    struct turn *turns = builder->turns;
    uint32_t turn = 1, last = 0;
    nodes[0] = (struct pd_subtree_node){.end = builder->count};
    places[0] = 0;
    turns[0].next = 1;
    for (size_t i = 0; i < builder->word_count; i++) {
        for (uint64_t bits = builder->words[i].bits ^ !i; bits; bits &= bits - 1, turn++) {
            uint32_t later = turns[MIN(turn + LOOKAHEAD, builder->count - 1)].parent;
            __builtin_prefetch(&turns[later]);
            __builtin_prefetch(&places[later]);
            uint32_t parent = turns[turn].parent, place = turns[parent].next;
            uint32_t first = reached_after(builder, last);
            last = i * 64 + __builtin_ctzll(bits);
            turns[parent].next += turns[turn].next + 1;
            nodes[place] = (struct pd_subtree_node){.first_stack = first,
                                                    .last_stack = last,
                                                    .first_frame = builder->stacks[first].frame,
                                                    .last_frame = builder->stacks[last].frame,
                                                    .parent = places[parent],
                                                    .end = turns[parent].next};
            turns[turn].next = place + 1;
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
    TRY(VEC_RESERVE_LARGE(&subtree->sums, (size_t)count + 1));
    subtree->sums.count = (size_t)count + 1;
    subtree->sums.items[0] = (struct pd_cost){0};
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&stack_costs->items[order[MIN(i + LOOKAHEAD, count - 1)] - 1]);
        subtree->sums.items[i + 1] = subtree->sums.items[i];
        pd_cost_add(&subtree->sums.items[i + 1], stack_costs->items[order[i] - 1].cost);
    }
    return NULL;
}

/* By a stack's turn: its node. */
static uint32_t *places_of(const struct pd_subtree *subtree)
{
    return (uint32_t *)&subtree->nodes[subtree->count + 1];
}

static perfdata_error *lay_out(struct pd_subtree *subtree, const pd_stack_costs *stack_costs)
{
    const struct pd_profile *profile = subtree->profile;
    AUTO(free_builder)
    struct builder builder = {.stacks = profile->stacks.items,
                              .frames = subtree->has_joins ? profile->frames.items : NULL,
                              .word_count = howmany(profile->stacks.count, 64)};
    TRY_ALLOC(builder.words = calloc(builder.word_count, sizeof *builder.words));
    TRY_ALLOC(builder.reached = calloc(builder.word_count, sizeof *builder.reached));
    mark(&builder, stack_costs);
    size_t count = builder.count;
    TRY_ALLOC(count < SIZE_MAX / BYTES_PER_NODE);
    TRY_ALLOC(builder.turns = pd_table_alloc(count * sizeof *builder.turns));
    if (count >= subtree->capacity) {
        pd_table_free(TAKE(subtree->nodes), subtree->capacity * BYTES_PER_NODE);
        subtree->capacity = 0;
        TRY_ALLOC(subtree->nodes = pd_table_alloc((count + 1) * BYTES_PER_NODE));
        subtree->capacity = count + 1;
    }
    subtree->count = count;
    subtree->nodes[count] = (struct pd_subtree_node){0};
    count_descendants(&builder);
    place_nodes(&builder, subtree->nodes, places_of(subtree));
    free(subtree->stacks);
    subtree->stacks = TAKE(builder.words);
    return NULL;
}

/* Of a stack that ends one. */
static struct pd_subtree_node *node_of(const struct pd_subtree *subtree, uint32_t stack)
{
    return &subtree->nodes[places_of(subtree)[turn_of(subtree->stacks, stack)]];
}

perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_stack_costs *stack_costs)
{
    subtree->profile = profile;
    subtree->sums.count = 0;
    subtree->has_joins = false;
    VEC_FOREACH (frame, &profile->frames)
        subtree->has_joins |= frame->inference & PD_JOINED;
    TRY(lay_out(subtree, stack_costs));
    for (size_t i = 0; i < stack_costs->count; i++)
        node_of(subtree, stack_costs->items[i].stack)->sum_before = i + 1;
    return add_up(subtree, stack_costs);
}

uint32_t pd_sum_before(const struct pd_subtree *subtree, uint32_t stack)
{
    return node_of(subtree, stack)->sum_before;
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

static uint32_t innermost_key(const struct pd_profile *profile, const uint32_t *keys,
                              uint32_t stack)
{
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++)
            if (keys[frame->first_location + level])
                return keys[frame->first_location + level];
    }
    return 0;
}

struct key_sums {
    const struct pd_profile *profile;
    const uint32_t *of_location;
    uint32_t *of_frame; /* from 1, once it is known, if it has one level; this stays in the cache */
    uint32_t *counted_until; /* by key: a node */
    struct pd_total *totals;
};

static void free_key_sums(struct key_sums *sums)
{
    free(sums->of_frame);
    free(sums->counted_until);
    free(sums->totals);
}

static inline void count_key(const struct key_sums *sums, uint32_t key, uint32_t node, uint32_t end,
                             struct pd_cost cost)
{
    /* Without a branch, which could not be foreseen. An open node ends no sooner than this one. */
    uint64_t mask = -(uint64_t)(sums->counted_until[key] <= node);
    sums->counted_until[key] = MAX(sums->counted_until[key], end);
    pd_cost_add(&sums->totals[key].total,
                (struct pd_cost){cost.samples & mask, cost.period & mask});
}

/* Returns the key of its last stack's frame, if that has one level. */
static uint32_t count_node(const struct key_sums *sums, const struct pd_subtree_node *at,
                           uint32_t node, struct pd_cost cost)
{
    uint32_t known = 0;
    for (uint32_t stack = at->first_stack; stack <= at->last_stack; stack++) {
        uint32_t number = stack == at->first_stack  ? at->first_frame
                          : stack == at->last_stack ? at->last_frame
                                                    : sums->profile->stacks.items[stack].frame;
        if ((known = sums->of_frame[number])) {
            count_key(sums, known - 1, node, at->end, cost);
            continue;
        }
        const struct pd_frame *frame = &sums->profile->frames.items[number];
        const uint32_t *keys = &sums->of_location[frame->first_location];
        for (uint32_t level = 0; level < frame->levels; level++)
            count_key(sums, keys[level], node, at->end, cost);
        if (frame->levels == 1)
            sums->of_frame[number] = keys[0] + 1;
    }
    return known ? known - 1 : 0;
}

perfdata_error *pd_sum_by_key(const struct pd_subtree *subtree, struct pd_keys keys,
                              struct pd_stop stop, struct pd_total **result)
{
    const struct pd_profile *profile = subtree->profile;
    AUTO(free_key_sums) struct key_sums sums = {profile, keys.of_location};
    TRY_ALLOC(sums.of_frame = calloc(profile->frames.count, sizeof *sums.of_frame));
    TRY_ALLOC(sums.counted_until = calloc(keys.count, sizeof *sums.counted_until));
    TRY_ALLOC(sums.totals = calloc(keys.count, sizeof *sums.totals));
    sums.counted_until[0] = UINT32_MAX;
    size_t steps = 0;
    for (uint32_t node = 0; node < subtree->count; node++) {
        TRY(pd_stop_check_at(stop, steps++));
        const struct pd_subtree_node *at = &subtree->nodes[node];
        struct pd_cost cost = pd_cost_under(subtree, node);
        if (!cost.samples) {
            node = at->end - 1;
            continue;
        }
        const struct pd_subtree_node *later = at + MIN(LOOKAHEAD, subtree->count - node);
        __builtin_prefetch(&profile->stacks.items[later->first_stack]);
        __builtin_prefetch(&profile->stacks.items[later->last_stack]);
        uint32_t key = count_node(&sums, at, node, cost);
        if (pd_has_own_cost(subtree, node))
            pd_cost_add(
                &sums.totals[key ?: innermost_key(profile, keys.of_location, at->last_stack)].self,
                pd_own_cost(subtree, node));
    }
    *result = TAKE(sums.totals);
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
