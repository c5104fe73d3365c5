/* The reached stacks are marked in a set of bits, and counted in the order of their numbers, in
 * which a parent comes before its children. One pass backwards then sizes each one's part of the
 * tree, and one forwards puts it in its place. */
#include "analysis/subtree.h"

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
static size_t mark_reached(struct builder *builder, const pd_weights *weights)
{
    mark(builder->words, 0);
    VEC_FOREACH (weight, weights)
        for (uint32_t stack = weight->stack; mark(builder->words, stack);)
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
                                                    .parent = places[parent],
                                                    .end = next[parent]};
            next[turn] = place + 1;
            places[turn] = place;
        }
    }
}

/* Until now a node's `sum_before` has been the number of its weight, from 1. */
static perfdata_error *add_up(struct pd_subtree *subtree, const pd_weights *weights)
{
    AUTO_FREE uint32_t *order = calloc(weights->count + 1, sizeof *order);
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
        pd_cost_add(&subtree->sums.items[i + 1], weights->items[order[i] - 1].cost);
    }
    return NULL;
}

/* By a stack's turn: its node. */
static uint32_t *places_of(const struct pd_subtree *subtree)
{
    return (uint32_t *)&subtree->nodes[subtree->count + 1] + subtree->count;
}

perfdata_error *pd_subtree_build(struct pd_subtree *subtree, const struct pd_profile *profile,
                                 const pd_weights *weights)
{
    struct builder builder = {.stacks = profile->stacks.items,
                              .frames = profile->frames.items,
                              .word_count = howmany(profile->stacks.count, 64)};
    AUTO_FREE struct pd_stack_bits *words = builder.words =
        calloc(builder.word_count, sizeof *words);
    TRY_ALLOC(words);
    size_t count = mark_reached(&builder, weights);
    if (count >= subtree->capacity) {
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
    for (size_t i = 0; i < weights->count; i++)
        subtree->nodes[places[turn_of(builder.words, weights->items[i].stack)]].sum_before = i + 1;
    free(subtree->stacks);
    subtree->stacks = TAKE(words);
    return add_up(subtree, weights);
}

uint32_t pd_sum_before(const struct pd_subtree *subtree, uint32_t stack)
{
    return subtree->nodes[places_of(subtree)[turn_of(subtree->stacks, stack)]].sum_before;
}

void pd_subtree_reweigh(struct pd_subtree *subtree, const pd_weights *weights)
{
    struct pd_cost *sums = memset(subtree->sums.items, 0, subtree->sums.count * sizeof *sums);
    VEC_FOREACH (weight, weights)
        sums[pd_sum_before(subtree, weight->stack) + 1] = weight->cost;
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
