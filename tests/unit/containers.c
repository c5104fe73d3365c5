/* The map, the sort and ranges, against the plainest code that does the same. */
#include "base/sort.h"
#include "random.h"

static void map_is_like_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300, STEPS = 20000 };
    uint64_t model[KEYS] = {0};
    AUTO(pd_map_free) struct pd_map map = {0};
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t key = draw(KEYS), present = 0;
        model[key] = draw(2) ? step : 0;
        if (model[key])
            assert_null(pd_map_set(&map, key << 40, step));
        else
            pd_map_remove(&map, key << 40);
        if (step % 20)
            continue;
        for (key = 0; key < KEYS; key++) {
            assert_int_equal(pd_map_get(&map, key << 40), model[key]);
            present += model[key] != 0;
        }
        assert_int_equal(map.count, present);
    }
}

static void map_keeps_every_value_of_a_key(void **state)
{
    (void)state;
    enum { KEYS = 40 };
    uint64_t sums[KEYS] = {0};
    AUTO(pd_map_free) struct pd_map map = {0};
    for (uint64_t value = 1; value < 1000; value++) {
        uint64_t key = draw(KEYS);
        sums[key] += value;
        assert_null(pd_map_add(&map, key, value));
    }
    for (uint64_t key = 0; key < KEYS; key++) {
        MAP_FOREACH_MATCH (slot, &map, key)
            sums[key] -= slot->value;
        assert_int_equal(sums[key], 0);
    }
}

struct item {
    uint64_t key, place, filler;
};

static int compare(const void *first, const void *second)
{
    const struct item *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

/* The masks make keys that differ in no byte, in an odd or an even number of them, and in all. */
static void sort_is_stable(void **state)
{
    (void)state;
    static const uint64_t masks[] = {0, 3, 0xff00ff, 0x8000000100000100, UINT64_MAX};
    static struct item items[3000], expected[COUNT_OF(items)];
    for (size_t trial = 0; trial < 200; trial++) {
        size_t count = trial < 100 ? trial : draw(COUNT_OF(items));
        for (size_t i = 0; i < count; i++) {
            uint64_t key = trial % 7 ? draw(UINT64_MAX) & masks[trial % COUNT_OF(masks)] : i / 2;
            items[i] = expected[i] = (struct item){key, i, ~i};
        }
        qsort(expected, count, sizeof *expected, compare);
        assert_null(pd_sort(items, count, sizeof *items));
        assert_memory_equal(items, expected, count * sizeof *items);
    }
}

static void check_ranges(const pd_ranges *ranges, const struct pd_range *model, size_t count,
                         uint64_t address)
{
    size_t covering = 0;
    for (size_t i = 0; i < count; i++)
        covering += model[i].start <= address && address < model[i].end;
    const struct pd_range *previous = NULL;
    RANGES_FOREACH (range, ranges, address) {
        assert_in_range(address, model[range->value].start, model[range->value].end - 1);
        assert_true(!previous || previous->start > range->start ||
                    (previous->start == range->start && previous->value > range->value));
        previous = range;
        covering--;
    }
    assert_int_equal(covering, 0);
}

static void ranges_yield_all_that_cover_an_address(void **state)
{
    (void)state;
    enum { SIZE = 300, MOST = 100 };
    for (size_t count = 0; count < MOST; count++) {
        struct pd_range model[MOST];
        AUTO_VEC pd_ranges ranges = {0};
        for (size_t i = 0; i < count; i++) {
            model[i].start = draw(SIZE);
            model[i].end = model[i].start + draw(draw(10) ? 8 : SIZE);
            assert_null(pd_ranges_add(&ranges, model[i].start, model[i].end, i));
            if (i == count / 2)
                assert_null(pd_ranges_sort(&ranges));
        }
        assert_null(pd_ranges_sort(&ranges));
        for (uint64_t address = 0; address <= SIZE; address++)
            check_ranges(&ranges, model, count, address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_is_like_an_array),
        cmocka_unit_test(map_keeps_every_value_of_a_key),
        cmocka_unit_test(sort_is_stable),
        cmocka_unit_test(ranges_yield_all_that_cover_an_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
