/* Seeded simulations of the gate's statistics, on machines and programs of several kinds. */
#include "diff/stats.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { FUNCTIONS = 30, TRIALS = 1000, WATCHED = 3 };

static const double alpha = 0.01, prior = 0.01;

struct world {
    size_t runs[PD_SIDES];
    double shared, own; /* standard deviations of the machine's speed, and of each function's */
    double samples;     /* in a run of the base */
    double head_grain;  /* the base's is 1 */
    double growth;      /* of the watched function */
};

struct trial {
    struct pd_model model;
    struct pd_series series[FUNCTIONS];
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

/* Costs fall off as 1/rank, and some functions are three times as noisy as others. */
static void simulate(const struct world *world, unsigned short *seed, struct trial *trial)
{
    *trial = (struct trial){.model = {.runs = {world->runs[PD_BASE], world->runs[PD_HEAD]},
                                      .sample_period = {1, world->head_grain},
                                      .prior = prior}};
    for (int side = 0; side < PD_SIDES; side++) {
        double sample_period = trial->model.sample_period[side];
        for (size_t run = 0; run < world->runs[side]; run++) {
            double speed = world->shared * normal(seed);
            for (int i = 0; i < FUNCTIONS; i++) {
                double own = world->own * (0.5 + (i + 1) % 3 * 0.5) * normal(seed);
                double cost = world->samples / 4 / (i + 1) * exp(speed + own);
                if (side == PD_HEAD && i == WATCHED)
                    cost *= 1 + world->growth;
                pd_series_add(&trial->series[i], side,
                              sample_period * poisson(seed, cost / sample_period), sample_period);
            }
        }
    }
    const struct pd_series *all[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++) {
        all[i] = &trial->series[i];
        trial->model.whole += pd_size(&trial->model, all[i]);
    }
    assert_null(pd_model_fit(&trial->model, all, FUNCTIONS));
}

static double level(const struct trial *trial, int function)
{
    return alpha * pd_size(&trial->model, &trial->series[function]) / trial->model.whole;
}

static bool alarms(const struct trial *trial, int function)
{
    return pd_p_value(&trial->model, &trial->series[function], PD_HEAD) < level(trial, function);
}

/* The share of trials with an alarm for any of the functions from `first` to `last`. */
static double alarm_rate(struct world world, int first, int last)
{
    unsigned short seed[3] = {1, 2, 3};
    int count = 0;
    for (int i = 0; i < TRIALS; i++) {
        struct trial trial;
        simulate(&world, seed, &trial);
        bool any = false;
        for (int function = first; function <= last; function++)
            any |= alarms(&trial, function);
        count += any;
    }
    print_message("%zu+%zu runs, noise %g and %g, %g samples, growth %g: %.1f%% alarms\n",
                  world.runs[PD_BASE], world.runs[PD_HEAD], world.shared, world.own, world.samples,
                  world.growth, 100.0 * count / TRIALS);
    return (double)count / TRIALS;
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
}

static void false_alarms_are_rare(void **state)
{
    (void)state;
    static const struct world worlds[] = {
        {{1, 1}, 0.08, 0.05, 6000, 1},   {{1, 5}, 0.08, 0.05, 6000, 1},
        {{2, 2}, 0.08, 0.05, 6000, 1},   {{3, 3}, 0.08, 0.05, 6000, 1},
        {{5, 5}, 0.08, 0.05, 6000, 1},   {{20, 20}, 0.08, 0.05, 6000, 1},
        {{5, 5}, 0.005, 0.005, 6000, 1}, {{5, 5}, 0.005, 0.005, 1e6, 1},
        {{5, 5}, 0.2, 0.05, 1e6, 1},     {{5, 5}, 0.02, 0.1, 1e6, 1},
        {{5, 5}, 0.08, 0.05, 100, 1},    {{5, 5}, 0.08, 0.05, 6000, 20},
        {{5, 5}, 0.08, 0.05, 600, 0.05},
    };
    for (size_t i = 0; i < COUNT_OF(worlds); i++)
        assert_true(alarm_rate(worlds[i], 0, FUNCTIONS - 1) <= 2 * alpha);
}

static void slowdowns_are_found(void **state)
{
    (void)state;
    static const struct world worlds[] = {
        {{5, 5}, 0.03, 0.03, 6000, 1, 0.3},
        {{10, 10}, 0.08, 0.05, 6000, 1, 0.3},
        {{10, 10}, 0.005, 0.005, 1e6, 1, 0.05},
        {{1, 1}, 0.05, 0.03, 20000, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(worlds); i++)
        assert_true(alarm_rate(worlds[i], WATCHED, WATCHED) >= 0.85);
}

static void intervals_cover_the_truth_and_agree_with_the_test(void **state)
{
    (void)state;
    const struct world world = {{5, 5}, 0.08, 0.05, 6000, 1, 0.15};
    unsigned short seed[3] = {4, 5, 6};
    int covered = 0;
    for (int i = 0; i < TRIALS; i++) {
        struct trial trial;
        simulate(&world, seed, &trial);
        struct pd_interval found = pd_interval(&trial.model, &trial.series[WATCHED], 0.05);
        covered += found.low <= world.growth && world.growth <= found.high;
        assert_int_equal(found.low > 0,
                         pd_p_value(&trial.model, &trial.series[WATCHED], PD_HEAD) < 0.05);
    }
    assert_in_range(covered, 0.87 * TRIALS, 0.95 * TRIALS);
}

static void the_detectable_change_is_found_four_times_in_five(void **state)
{
    (void)state;
    enum { ESTIMATES = 100 };
    struct world world = {{5, 5}, 0.08, 0.05, 6000, 1};
    unsigned short seed[3] = {7, 8, 9};
    double now = 0, forecast = 0;
    for (int i = 0; i < ESTIMATES; i++) {
        struct trial trial;
        simulate(&world, seed, &trial);
        now += pd_detectable(&trial.model, &trial.series[WATCHED], level(&trial, WATCHED), 0);
        forecast += pd_detectable(&trial.model, &trial.series[WATCHED], level(&trial, WATCHED), 15);
    }
    world.growth = now / ESTIMATES;
    assert_float_equal(alarm_rate(world, WATCHED, WATCHED), 0.8, 0.1);
    world.growth = forecast / ESTIMATES;
    world.runs[PD_BASE] = world.runs[PD_HEAD] = 15;
    assert_float_equal(alarm_rate(world, WATCHED, WATCHED), 0.8, 0.1);
}

static void a_new_cost_needs_enough_samples(void **state)
{
    (void)state;
    const struct pd_model model = {{1, 1}, {1, 1}, prior, prior};
    struct pd_series few = {0}, many = {0}, none = {0};
    pd_series_add(&few, PD_HEAD, 3, 1);
    pd_series_add(&many, PD_HEAD, 50, 1);
    assert_true(pd_p_value(&model, &few, PD_HEAD) > 0.01);
    assert_true(pd_p_value(&model, &many, PD_HEAD) < 1e-9);
    assert_float_equal(pd_p_value(&model, &none, PD_HEAD), 0.5, 1e-9);
    struct pd_interval found = pd_interval(&model, &many, alpha);
    assert_true(found.low > 5 && isinf(found.high));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_match_the_tables),
        cmocka_unit_test(false_alarms_are_rare),
        cmocka_unit_test(slowdowns_are_found),
        cmocka_unit_test(intervals_cover_the_truth_and_agree_with_the_test),
        cmocka_unit_test(the_detectable_change_is_found_four_times_in_five),
        cmocka_unit_test(a_new_cost_needs_enough_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
