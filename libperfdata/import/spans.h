/* An interval or a system call while it is imported: it begins with one record and ends with another.
 *
 * It wants the stacks of some of its samples, which other threads are still unwinding when it
 * ends. It makes a request for each, and is complete once it has ended and all are answered. */
#ifndef PD_IMPORT_SPANS_H
#define PD_IMPORT_SPANS_H

#include "model/samples.h"

/* The first member of a struct from malloc(), which is freed after `complete` has seen it. */
struct pd_pending_interval {
    uint64_t start, end;
    perfdata_error *(*complete)(void *context, const struct pd_pending_interval *pending);
    void *context;
    uint32_t requests;
    enum { PD_INTERVAL_OPEN, PD_INTERVAL_ENDED, PD_INTERVAL_DROPPED } fate;
};

/* An interval's wish for a copy of the sample that is being read. All zero is none. */
struct pd_stack_request {
    struct pd_pending_interval *pending;
    struct pd_sample *copy; /* it is filled in if it still has the sample's time */
};

static inline struct pd_stack_request pd_request_stack(struct pd_pending_interval *pending, struct pd_sample *copy, uint64_t time)
{
    pending->requests++;
    *copy = (struct pd_sample){.time_ns = (int64_t)time, .cpu = -1};
    return (struct pd_stack_request){.pending = pending, .copy = copy};
}

/* Each request is answered once. With a NULL `sample` the import has failed, and the interval is dropped.
 */
perfdata_error *pd_answer_request(struct pd_stack_request request, const struct pd_sample *sample);

/* These two take the interval. */
perfdata_error *pd_end_interval(struct pd_pending_interval *pending, uint64_t time);
void pd_drop_interval(struct pd_pending_interval *pending); /* accepts NULL */

#endif
