#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

enum { STACK_SIZE = 16 << 20 }; /* demangling recurses */

struct pd_pool {
    pthread_mutex_t lock;
    pthread_cond_t work, progress;
    struct pd_serial_queue *first_ready, *last_ready;
    size_t unfinished, backlog;
    perfdata_error *error;
    bool skipping, stopping;
    unsigned thread_count;
    pthread_t threads[];
};

static void make_ready(struct pd_pool *pool, struct pd_serial_queue *queue)
{
    queue->next_ready = NULL;
    *(pool->first_ready ? &pool->last_ready->next_ready : &pool->first_ready) = queue;
    pool->last_ready = queue;
}

/* Called, and returns, with the lock held. */
static void run_next(struct pd_pool *pool)
{
    struct pd_serial_queue *queue = pool->first_ready;
    struct pd_job *job = queue->first;
    pool->first_ready = queue->next_ready;
    queue->first = job->next;
    bool skip = pool->skipping;
    pthread_mutex_unlock(&pool->lock);
    perfdata_error *error = job->run(job, skip);
    pthread_mutex_lock(&pool->lock);
    pool->skipping |= error != NULL;
    pool->error = pd_first_error(pool->error, error);
    queue->active = queue->first;
    if (queue->active)
        make_ready(pool, queue);
    /* Waking the submitter for every job would cost more than small jobs do. */
    if (--pool->unfinished <= pool->backlog / 2)
        pthread_cond_signal(&pool->progress);
}

static void *work(void *argument)
{
    struct pd_pool *pool = argument;
    /* So that waking a worker does not take the processor from the thread that feeds all others. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    pthread_mutex_lock(&pool->lock);
    while (pool->first_ready || !pool->stopping) {
        if (pool->first_ready)
            run_next(pool);
        else
            pthread_cond_wait(&pool->work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

perfdata_error *pd_pool_create(unsigned threads, size_t backlog, struct pd_pool **result)
{
    struct pd_pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->threads);
    TRY_ALLOC(pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->progress, NULL);
    pool->backlog = backlog;

    /* Signals are for the caller's thread. If a thread cannot start, fewer do the work. */
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* of a mapped file that was cut; if blocked, it kills the process */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (pool->thread_count < threads &&
           !pthread_create(&pool->threads[pool->thread_count], &attributes, work, pool))
        pool->thread_count++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *result = pool;
    return NULL;
}

perfdata_error *pd_pool_submit(struct pd_pool *pool, struct pd_serial_queue *queue,
                               struct pd_job *job)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->unfinished >= pool->backlog)
        pthread_cond_wait(&pool->progress, &pool->lock);
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    pool->unfinished++;
    if (!queue->active) {
        queue->active = true;
        make_ready(pool, queue);
        pthread_cond_signal(&pool->work);
    }
    if (!pool->thread_count)
        run_next(pool);
    perfdata_error *error = TAKE(pool->error);
    pthread_mutex_unlock(&pool->lock);
    return error;
}

perfdata_error *pd_pool_wait(struct pd_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->unfinished)
        pthread_cond_wait(&pool->progress, &pool->lock);
    perfdata_error *error = TAKE(pool->error);
    pthread_mutex_unlock(&pool->lock);
    return error;
}

void pd_pool_free(struct pd_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->skipping = pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    perfdata_error_free(pool->error);
    pthread_cond_destroy(&pool->progress);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
