/* Worker threads, and queues of jobs for them.
 *
 * The jobs of one queue run one at a time, in order, so what only they touch needs no lock.
 * Different queues run side by side, and a job may submit others. A pool with no threads runs each
 * job as it is submitted. */
#pragma once

#include "base/base.h"

/* To be embedded in the job's own struct. */
struct pd_job {
    /* Once a job of the pool has failed, the rest get `skip`, and should only free themselves. */
    perfdata_error *(*run)(struct pd_job *job, bool skip);
    struct pd_job *next;
};

/* All zero is idle. */
struct pd_serial_queue {
    struct pd_job *first, *last;
    struct pd_serial_queue *next_ready;
    bool active;
};

struct pd_pool;

/* Submitting waits while `backlog` jobs are unfinished. */
perfdata_error *pd_pool_create(unsigned threads, size_t backlog, struct pd_pool **pool);

/* The job is always run or skipped. A failure may be that of an earlier job. */
perfdata_error *pd_pool_submit(struct pd_pool *pool, struct pd_serial_queue *queue,
                               struct pd_job *job);

/* Waits until all jobs have ended. */
perfdata_error *pd_pool_wait(struct pd_pool *pool);

/* Skips the jobs that have not started. */
void pd_pool_free(struct pd_pool *pool);
