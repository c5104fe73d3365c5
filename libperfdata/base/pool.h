/* Worker threads, and lanes of tasks for them.
 *
 * The tasks of one lane run one at a time, in order, so what only they touch needs no lock.
 * Different lanes run side by side. A pool with no threads runs each task as it is submitted. */
#ifndef PD_BASE_POOL_H
#define PD_BASE_POOL_H

#include "base/base.h"

/* To be embedded in the task's own struct. */
struct pd_task {
    /* Once a task of the pool has failed, the rest get `skip`, and should only free themselves. */
    perfdata_error *(*run)(struct pd_task *task, bool skip);
    struct pd_task *next;
};

/* All zero is idle. */
struct pd_lane {
    struct pd_task *first, *last;
    struct pd_lane *next_ready;
    bool active;
};

struct pd_pool;

/* Submitting waits while `backlog` tasks are unfinished. */
perfdata_error *pd_pool_create(unsigned threads, size_t backlog, struct pd_pool **pool);

/* The task is always run or skipped. A failure may be that of an earlier task. */
perfdata_error *pd_pool_submit(struct pd_pool *pool, struct pd_lane *lane, struct pd_task *task);

/* Waits until all tasks have ended. */
perfdata_error *pd_pool_wait(struct pd_pool *pool);

/* Skips the tasks that have not started. */
void pd_pool_free(struct pd_pool *pool);

#endif
