/* Self and total cost, against walking each sample's stack to its root. */
#include "analysis/subtree.h"
#include "random.h"

enum { KEYS = 12, FRAMES = 30, MOST_LEVELS = 3, MOST_STACKS = 300, SAMPLES = 200, TRIALS = 200 };

/* Few frames make for much recursion; some trials have long chains and others bushes. */
static void make_profile(struct pd_profile *profile, uint32_t *keys)
{
    assert_null(pd_profile_init(profile));
    for (size_t i = 0; i < FRAMES; i++) {
        struct pd_frame frame = {.first_location = profile->locations.count,
                                 .levels = 1 + draw(MOST_LEVELS)};
        assert_null(VEC_PUSH(&profile->frames, frame));
        assert_null(VEC_EXTEND(&profile->locations, profile->locations.count + frame.levels));
    }
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = draw(3) ? draw(KEYS) : 0;
    uint64_t count = 1 + draw(MOST_STACKS), reach = draw(2) ? 2 : MOST_STACKS;
    for (uint64_t id = 1; id <= count; id++) {
        struct pd_stack stack = {id - 1 - draw(MIN(id, reach)), 1 + draw(FRAMES)};
        assert_null(VEC_PUSH(&profile->stacks, stack));
    }
}

static void count_plainly(const struct pd_profile *profile, const uint32_t *keys, uint32_t stack,
                          struct pd_cost cost, struct pd_total *totals)
{
    bool seen[KEYS] = {true};
    uint32_t innermost = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (size_t level = 0; level < frame->levels; level++) {
            uint32_t key = keys[frame->first_location + level];
            innermost = innermost ? innermost : key;
            if (!seen[key])
                pd_cost_add(&totals[key].total, cost);
            seen[key] = true;
        }
    }
    pd_cost_add(&totals[innermost].self, cost);
}

static void totals_equal_a_plain_count(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        AUTO(pd_profile_free) struct pd_profile profile = {0};
        AUTO_VEC pd_stack_costs stack_costs = {0};
        AUTO_VEC pd_stack_cost_index index = {0};
        uint32_t keys[1 + FRAMES * MOST_LEVELS] = {0};
        struct pd_total expected[KEYS] = {0};
        make_profile(&profile, keys);
        for (size_t samples = draw(SAMPLES); samples; samples--) {
            uint32_t stack = draw(profile.stacks.count);
            struct pd_cost cost = {1, draw(1000)};
            assert_null(pd_add_stack_cost(&stack_costs, &index, stack, 0, cost));
            count_plainly(&profile, keys, stack, cost, expected);
        }
        AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
        AUTO_FREE struct pd_total *totals = NULL;
        assert_null(pd_subtree_build(&subtree, &profile, &stack_costs));
        assert_null(pd_sum_by_key(&subtree, (struct pd_keys){.of_location = keys, .count = KEYS},
                                  (struct pd_stop){0}, &totals));
        assert_memory_equal(totals, expected, sizeof expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_equal_a_plain_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
