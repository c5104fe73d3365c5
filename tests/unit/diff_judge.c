/* Seeded simulations of the gate, on machines and programs of several kinds. They make up the runs'
 * costs, and leave the rest to the real steps of a diff. */
#include "diff/judge.h"
#include "diff/state.h"
#include "diff/tests.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { FUNCTIONS = 30, TRIALS = 100, WATCHED = 4, MOST_RUNS = 20 };

static const double alpha = 0.01;

struct world {
    size_t runs[PD_SIDES];
    double shared, own; /* standard deviations of the machine's speed, and of each function's */
    double samples;     /* in a run of the base */
    double head_period; /* in those of the base's samples; 0 is the same */
    double growth;      /* of the watched function */
    double slow_pairs;  /* the standard deviation of the speed that a pair shares */
    double layout;      /* that of the total between builds; with it, the builds differ */
    bool paired, has_changed;
};

struct draws {
    struct pd_cost costs[PD_SIDES][MOST_RUNS][FUNCTIONS + 1];
};

static double uniform(unsigned short *seed)
{
    return 1 - erand48(seed);
}

static double normal(unsigned short *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static double poisson(unsigned short *seed, double mean)
{
    if (mean > 50)
        return fmax(0, round(mean + sqrt(mean) * normal(seed)));
    double count = 0, left = mean + log(uniform(seed));
    for (; left > 0; count++)
        left += log(uniform(seed));
    return count;
}

static double period_of(const struct world *world, int side)
{
    return 1000 * (side == PD_HEAD && world->head_period > 0 ? world->head_period : 1);
}

/* Costs fall off as 1/rank, and some functions are three times as noisy as others. */
static void draw(const struct world *world, unsigned short *seed, struct draws *draws)
{
    double builds[PD_SIDES][FUNCTIONS + 1];
    for (int i = 1; i <= FUNCTIONS; i++) {
        builds[PD_BASE][i] = 1000 * world->samples / 4 / i;
        builds[PD_HEAD][i] = builds[PD_BASE][i] * exp(world->layout * sqrt(4 * i) * normal(seed)) *
                             (i == WATCHED ? 1 + world->growth : 1);
    }
    for (size_t run = 0; run < MOST_RUNS; run++) {
        double of_pair = world->slow_pairs * normal(seed);
        for (int side = 0; side < PD_SIDES; side++) {
            double speed = of_pair + world->shared * normal(seed), period = period_of(world, side);
            for (int i = 1; i <= FUNCTIONS; i++) {
                double own = world->own * (0.5 + i % 3 * 0.5) * normal(seed);
                double count = poisson(seed, builds[side][i] * exp(speed + own) / period);
                draws->costs[side][run][i] = (struct pd_cost){.samples = (uint64_t)count,
                                                              .period = (uint64_t)(count * period)};
            }
        }
    }
}

/* Function i is node i, and has no caller. */
static void make_tree(struct pd_merged_tree *tree)
{
    static const char names[] = "abcdefghijklmnopqrstuvwxyzABCD";
    struct pd_profile *profile = &tree->profile;
    assert_null(pd_merged_tree_init(tree));
    for (uint32_t i = 1; i <= FUNCTIONS; i++) {
        const char *name = &names[FUNCTIONS - i];
        assert_null(VEC_PUSH(&profile->functions, (struct pd_function){name, name}));
        assert_null(VEC_PUSH(&profile->locations, (struct pd_location){.function = i}));
        assert_null(
            VEC_PUSH(&profile->frames, (struct pd_frame){.first_location = i, .levels = 1}));
        assert_null(VEC_PUSH(&profile->stacks, (struct pd_stack){.frame = i}));
    }
    assert_null(VEC_EXTEND(&tree->functions, FUNCTIONS + 1));
    assert_null(VEC_EXTEND(&tree->inlined, FUNCTIONS + 1));
}

static void add_side(struct pd_comparison *comparison, const struct world *world,
                     const struct draws *draws, enum pd_side side)
{
    comparison->model.runs[side] = world->runs[side];
    for (size_t run = 0; run < world->runs[side]; run++) {
        struct pd_run_cost cost = {
            .side = side, .scale = 1, .sample_period = period_of(world, side)};
        for (uint32_t i = 1; i <= FUNCTIONS; i++) {
            struct pd_stack_cost summed = {.stack = i, .cost = draws->costs[side][run][i]};
            pd_cost_add(&cost.sum, summed.cost);
            assert_null(VEC_PUSH(&cost.stack_costs, summed));
        }
        assert_null(VEC_PUSH(&comparison->runs, cost));
    }
    for (uint32_t i = 1; world->layout > 0 && i <= FUNCTIONS; i++) {
        struct pd_variant seen = {.function = i,
                                  .fingerprint =
                                      1 + (side == PD_HEAD && i == WATCHED && world->has_changed)};
        seen.address[side] = side;
        seen.cost[side] = 1;
        assert_null(pd_code_changes_note(&comparison->code, seen, side));
    }
}

struct outcome {
    bool failed, is_ruled_out;
    struct perfdata_diff_change watched;
};

static struct outcome judge(const struct world *world, const struct draws *draws,
                            enum perfdata_diff_look look)
{
    perfdata_diff *diff = calloc(1, sizeof *diff);
    diff->options = (struct perfdata_diff_options){
        .alpha = alpha, .min_changes = {0.05}, .min_impact = 0.005, .look = look};
    assert_null(
        VEC_PUSH(&diff->comparisons,
                 (struct pd_comparison){.model = {.prior = 0.01, .paired = world->paired}}));
    struct pd_comparison *comparison = diff->comparisons.items;
    make_tree(&comparison->tree);
    add_side(comparison, world, draws, PD_BASE);
    add_side(comparison, world, draws, PD_HEAD);
    assert_null(pd_diff_measure(comparison, (struct pd_stop){0}));
    assert_null(pd_diff_judge(diff, comparison));
    struct outcome outcome = {.failed = diff->result.failed,
                              .is_ruled_out = !comparison->event.doubt};
    for (__auto_type change = comparison->event.changes + 1; *change; change++)
        if (strlen((*change)->function) == WATCHED)
            outcome.watched = **change;
    perfdata_diff_free(diff);
    return outcome;
}

/* Shares of the trials, and means. */
struct rates {
    double failed, named, covered, layout;
    double detectable, runs;
};

/* Adds pairs until the answer is clear, as `compare` does. Changes the world's runs. */
static struct outcome look_until_clear(struct world *world, const struct draws *draws)
{
    for (size_t runs = 1;; runs++) {
        enum perfdata_diff_look look =
            runs < MOST_RUNS ? PERFDATA_DIFF_EARLY_LOOK : PERFDATA_DIFF_LAST_LOOK;
        world->runs[PD_BASE] = world->runs[PD_HEAD] = runs;
        if (!pd_may_stop(look, runs))
            continue;
        struct outcome outcome = judge(world, draws, look);
        if (outcome.failed || outcome.is_ruled_out || runs == MOST_RUNS)
            return outcome;
    }
}

/* A world without runs gets as many as it needs. */
static struct rates simulate(const struct world *world)
{
    static struct draws draws;
    unsigned short seed[3] = {1, 2, 3};
    struct rates rates = {0};
    for (int i = 0; i < TRIALS; i++) {
        struct world own = *world;
        draw(world, seed, &draws);
        struct outcome outcome = own.runs[PD_BASE] ? judge(world, &draws, PERFDATA_DIFF_ONLY_LOOK)
                                                   : look_until_clear(&own, &draws);
        rates.failed += (double)outcome.failed / TRIALS;
        rates.named += (double)(outcome.watched.verdict == PERFDATA_DIFF_REGRESSION) / TRIALS;
        rates.layout += (double)(outcome.watched.verdict == PERFDATA_DIFF_LAYOUT) / TRIALS;
        rates.covered += (double)(outcome.watched.low <= world->growth &&
                                  world->growth <= outcome.watched.high) /
                         TRIALS;
        rates.detectable += outcome.watched.detectable / TRIALS;
        rates.runs += (double)own.runs[PD_BASE] / TRIALS;
    }
    print_message("%.3g runs%s, noise %g and %g, %g samples, layout %g, growth %.2g: %.1f%% "
                  "failed, %.1f%% named\n",
                  rates.runs, world->paired ? " paired" : "", world->shared, world->own,
                  world->samples, world->layout, world->growth, 100 * rates.failed,
                  100 * rates.named);
    return rates;
}

static void tails_match_the_tables(void **state)
{
    (void)state;
    assert_float_equal(pd_student_tail(1, 1), 0.25, 1e-7);
    assert_float_equal(pd_student_tail(2.228139, 10), 0.025, 1e-7);
    assert_float_equal(pd_student_tail(-1.372184, 10), 0.9, 1e-6);
    assert_float_equal(pd_student_tail(3.385185, 30), 0.001, 1e-8);
    assert_float_equal(pd_student_tail(1.646379, 1000), 0.05, 1e-6);
    assert_float_equal(pd_student_tail(0, 12), 0.5, 1e-7);
    assert_float_equal(pd_student_tail(1.959964, INFINITY), 0.025, 1e-7);
    assert_float_equal(pd_critical_value(0.025, 10), 2.228139, 1e-5);
}

static void false_alarms_are_rare(void **state)
{
    (void)state;
    static const struct world worlds[] = {
        {{1, 1}, 0.08, 0.05, 6000},
        {{1, 5}, 0.08, 0.05, 6000},
        {{2, 2}, 0.08, 0.05, 6000},
        {{3, 3}, 0.08, 0.05, 6000},
        {{5, 5}, 0.08, 0.05, 6000},
        {{20, 20}, 0.08, 0.05, 6000},
        {{5, 5}, 0.005, 0.005, 1e6},
        {{5, 5}, 0.2, 0.05, 1e6},
        {{5, 5}, 0.02, 0.1, 1e6},
        {{5, 5}, 0.08, 0.05, 100},
        {{5, 5}, 0.08, 0.05, 6000, .head_period = 20},
        {{5, 5}, 0.08, 0.05, 600, .head_period = 0.05},
        {{3, 3}, 0.08, 0.05, 1e6, .slow_pairs = 0.2, .paired = true},
        {{5, 5}, 0.02, 0.1, 1e6, .slow_pairs = 0.2, .paired = true},
        {{5, 5}, 0.01, 0.02, 6000, .slow_pairs = 0.2, .layout = 0.02, .paired = true},
        {{20, 20}, 0.01, 0.01, 1e6, .slow_pairs = 0.2, .layout = 0.015, .paired = true},
        {{0}, 0.08, 0.05, 6000, .paired = true},
    };
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(worlds); i++) {
        double rate = simulate(&worlds[i]).failed;
        assert_true(rate < 4.1 * alpha);
        sum += rate;
    }
    size_t count = COUNT_OF(worlds);
    assert_true(sum < alpha * (double)count);
}

static void slowdowns_are_found(void **state)
{
    (void)state;
    static const struct world worlds[] = {
        {{5, 5}, 0.03, 0.03, 6000, .growth = 0.3},
        {{10, 10}, 0.08, 0.05, 6000, .growth = 0.3},
        {{10, 10}, 0.005, 0.005, 1e6, .growth = 0.1},
        {{1, 1}, 0.05, 0.03, 20000, .growth = 1},
        {{5, 5}, 0.01, 0.02, 6000, .growth = 0.3, .slow_pairs = 0.2, .paired = true},
        {{5, 5}, 0.01, 0.02, 6000, .growth = 1, .layout = 0.015, .paired = true},
        {{0}, 0.01, 0.02, 6000, .growth = 0.16, .slow_pairs = 0.2, .paired = true},
    };
    for (size_t i = 0; i < COUNT_OF(worlds); i++)
        assert_true(simulate(&worlds[i]).named >= 0.8);
}

static void pairs_are_what_finds_it_on_a_restless_machine(void **state)
{
    (void)state;
    assert_true(
        simulate(&(struct world){{5, 5}, 0.01, 0.02, 6000, .growth = 0.3, .slow_pairs = 0.2})
            .named < 0.3);
}

static void the_same_growth_is_layout_unless_the_code_changed(void **state)
{
    (void)state;
    struct world world = {{20, 20},        0.01,          0.01, 1e5, .growth = 0.15,
                          .layout = 0.002, .paired = true};
    assert_true(simulate(&world).layout > 0.95);
    world.has_changed = true;
    assert_true(simulate(&world).named > 0.95);
}

static void a_clear_answer_ends_the_runs(void **state)
{
    (void)state;
    assert_true(simulate(&(struct world){{0}, 0.003, 0.003, 1e6, .paired = true}).runs < 6);
    assert_true(simulate(&(struct world){{0}, 0.02, 0.02, 6000, .growth = 2, .paired = true}).runs <
                4);
}

static void the_detectable_change_is_found_four_times_in_five(void **state)
{
    (void)state;
    struct world world = {{5, 5}, 0.08, 0.05, 6000};
    world.growth = simulate(&world).detectable;
    struct rates rates = simulate(&world);
    assert_float_equal(rates.named, 0.8, 0.12);
    assert_true(rates.covered > 0.97);
}

static void a_new_cost_needs_enough_samples(void **state)
{
    (void)state;
    const struct pd_noise_model model = {
        .runs = {1, 1}, .sample_period = {1, 1}, .prior = 0.01, .typical = 0.01};
    struct pd_series few = {0}, many = {0}, none = {0};
    pd_series_add(&few, PD_HEAD, 3, 1);
    pd_series_add(&many, PD_HEAD, 50, 1);
    assert_true(pd_p_value(&model, &few, PD_HEAD) > 0.01);
    assert_true(pd_p_value(&model, &many, PD_HEAD) < 1e-9);
    assert_float_equal(pd_p_value(&model, &none, PD_HEAD), 0.5, 1e-9);
    struct pd_bounds found = pd_bounds(&model, &many, alpha);
    assert_true(found.low > 5 && isinf(found.high));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_match_the_tables),
        cmocka_unit_test(false_alarms_are_rare),
        cmocka_unit_test(slowdowns_are_found),
        cmocka_unit_test(pairs_are_what_finds_it_on_a_restless_machine),
        cmocka_unit_test(the_same_growth_is_layout_unless_the_code_changed),
        cmocka_unit_test(a_clear_answer_ends_the_runs),
        cmocka_unit_test(the_detectable_change_is_found_four_times_in_five),
        cmocka_unit_test(a_new_cost_needs_enough_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
