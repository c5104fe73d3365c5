/* The pool's promises, with no thread, one and several. */
#include "base/pool.h"
#include "random.h"

enum { QUEUES = 7, TASKS = 3000, NO_TASK = TASKS };

struct queue {
    struct pd_serial_queue queue;
    size_t submitted, ended;
};

struct job {
    struct pd_job job;
    struct queue *queue;
    size_t place, ended_before, calls;
    bool fails, skipped;
};

static struct queue queues[QUEUES];
static struct job jobs[TASKS];

static perfdata_error *run_task(struct pd_job *base, bool skip)
{
    struct job *job = (struct job *)base;
    job->ended_before = job->queue->ended++;
    job->calls++;
    job->skipped = skip;
    return job->fails && !skip ? pd_error(PERFDATA_ERROR_FORMAT, "failed") : NULL;
}

static size_t count_error(perfdata_error *error)
{
    size_t count = error != NULL;
    perfdata_error_free(error);
    return count;
}

static void run(unsigned threads, size_t backlog, size_t failing, bool waits)
{
    struct pd_pool *pool;
    size_t errors = 0;
    memset(queues, 0, sizeof queues);
    assert_null(pd_pool_create(threads, backlog, &pool));
    for (size_t i = 0; i < TASKS; i++) {
        struct queue *queue = &queues[draw(QUEUES)];
        jobs[i] = (struct job){{run_task}, queue, queue->submitted++, .fails = i == failing};
        errors += count_error(pd_pool_submit(pool, &queue->queue, &jobs[i].job));
    }
    if (waits)
        errors += count_error(pd_pool_wait(pool));
    pd_pool_free(pool);
    assert_int_equal(errors, failing != NO_TASK);
    for (size_t i = 0; i < TASKS; i++) {
        assert_int_equal(jobs[i].calls, 1);
        assert_int_equal(jobs[i].ended_before, jobs[i].place);
        if (failing == NO_TASK)
            assert_false(waits && jobs[i].skipped);
        else if (jobs[i].queue == jobs[failing].queue)
            assert_int_equal(jobs[i].skipped, i > failing);
    }
}

static void run_each_way(size_t failing, bool waits)
{
    static const unsigned threads[] = {0, 1, 4};
    static const size_t backlogs[] = {1, 16, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        for (size_t j = 0; j < COUNT_OF(backlogs); j++)
            run(threads[i], backlogs[j], failing, waits);
}

static void each_queue_runs_in_order(void **state)
{
    (void)state;
    run_each_way(NO_TASK, true);
}

static void a_failure_is_reported_once_and_skips_the_rest(void **state)
{
    (void)state;
    run_each_way(TASKS / 2, true);
}

static void freeing_calls_every_task(void **state)
{
    (void)state;
    run_each_way(NO_TASK, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_queue_runs_in_order),
        cmocka_unit_test(a_failure_is_reported_once_and_skips_the_rest),
        cmocka_unit_test(freeing_calls_every_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
