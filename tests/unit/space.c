/* Address spaces, with their forks, against arrays that have an item for each address. */
#include "replay/space.h"
#include "random.h"

enum { SIZE = 3000, SPACES = 4, STEPS = 12000, STEPS_PER_CHECK = 100 };

/* Each mapping has a bias of its own, and 0 stands for none. */
struct pair {
    struct pd_space *space;
    uint64_t model[SIZE];
};

static void check(const struct pair *pair, uint64_t base)
{
    for (size_t start = 0, end = 0; start < SIZE; start = end) {
        while (end < SIZE && pair->model[end] == pair->model[start])
            end++;
        for (size_t i = start; i < end; i++) {
            const struct pd_mapping *found = pd_space_find(pair->space, base + i);
            assert_int_equal(found ? found->bias : 0, pair->model[i]);
            assert_true(!found || (found->start == base + start && found->end == base + end));
        }
    }
}

/* Most changes are tiny, so that a space grows to many blocks before a large one clears it. */
static void change(struct pair *pair, uint64_t base, uint64_t bias)
{
    uint64_t start = draw(SIZE), length = draw(draw(400) ? 4 : SIZE);
    uint64_t end = MIN(start + length, SIZE);
    if (bias)
        assert_null(
            pd_space_insert(&pair->space, (struct pd_mapping){base + start, base + end, bias}));
    else
        assert_null(pd_space_erase(&pair->space, base + start, base + end));
    for (uint64_t i = start; i < end; i++)
        pair->model[i] = bias;
}

static void run(uint64_t base)
{
    AUTO_FREE struct pair *pairs = calloc(SPACES, sizeof *pairs);
    for (uint64_t step = 1; pairs && step <= STEPS; step++) {
        struct pair *pair = &pairs[draw(SPACES)], *parent = &pairs[draw(SPACES)];
        if (pair != parent && !draw(200)) {
            pd_space_release(pair->space);
            *pair = *parent;
            pd_space_share(pair->space);
        }
        change(pair, base, draw(8) ? step : 0);
        for (size_t i = 0; step % STEPS_PER_CHECK == 0 && i < SPACES; i++)
            check(&pairs[i], base);
    }
    assert_non_null(pairs);
    for (size_t i = 0; pairs && i < SPACES; i++)
        pd_space_release(pairs[i].space);
}

static void at_the_bottom(void **state)
{
    (void)state;
    run(0);
}

static void at_the_top(void **state)
{
    (void)state;
    run(UINT64_MAX - SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(at_the_bottom),
                                       cmocka_unit_test(at_the_top)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
