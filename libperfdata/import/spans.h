/* Spans: what begins with one record and ends with another, such as an interval or a system call.
 *
 * A span wants the stacks of some of its samples, which other threads are still working out when it
 * ends. It has a claim on each such sample, and is complete once it has ended and all its claims
 * are settled. */
#ifndef PD_IMPORT_SPANS_H
#define PD_IMPORT_SPANS_H

#include "model/samples.h"

/* The first member of a struct from malloc(), which is freed after `complete` has seen it. */
struct pd_span {
    uint64_t start, end;
    perfdata_error *(*complete)(void *context, const struct pd_span *span);
    void *context;
    uint32_t claims;
    enum { PD_SPAN_OPEN, PD_SPAN_ENDED, PD_SPAN_DROPPED } fate;
};

/* A span's wish for a copy of the sample that is being read. All zero is none. */
struct pd_claim {
    struct pd_span *span;
    struct pd_sample *copy; /* it is filled in if it still has the sample's time */
};

static inline struct pd_claim pd_claim(struct pd_span *span, struct pd_sample *copy, uint64_t time)
{
    span->claims++;
    *copy = (struct pd_sample){.time_ns = (int64_t)time, .cpu = -1};
    return (struct pd_claim){.span = span, .copy = copy};
}

/* Each claim is settled once. With a NULL `sample` the import has failed, and the span is dropped.
 */
perfdata_error *pd_settle_claim(struct pd_claim claim, const struct pd_sample *sample);

/* These two take the span. */
perfdata_error *pd_end_span(struct pd_span *span, uint64_t time);
void pd_drop_span(struct pd_span *span); /* accepts NULL */

#endif
