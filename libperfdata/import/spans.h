/* Spans: what begins with one record and ends with another, such as an interval or a system call.
 *
 * A span that has ended is not written at once, for two reasons. The kernel reports a loss only
 * when it is over, and the lost records may have held the span's true end. And the stack of one
 * of its samples may be yet to come. */
#ifndef PD_IMPORT_SPANS_H
#define PD_IMPORT_SPANS_H

#include "model/samples.h"

/* The first member of a struct from calloc(). */
struct pd_span {
    uint64_t start, end;
    struct pd_span *previous, *next; /* of those that are held */
    perfdata_error *(*write)(void *context, const struct pd_span *span);
    void *context;
    uint32_t claims;
    bool is_doubtful; /* records were lost while it lasted */
    enum { PD_SPAN_OPEN, PD_SPAN_DUE, PD_SPAN_DROPPED } fate;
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

/* Each claim is settled once. With a NULL `sample` the import has failed, and nothing is written.
 */
perfdata_error *pd_settle_claim(struct pd_claim claim, const struct pd_sample *sample);

/* All zero is empty. */
struct pd_spans {
    struct pd_span *first, *last;
    size_t count;
    uint64_t last_loss; /* when it ended */
};

/* These two take the span. */
perfdata_error *pd_spans_end(struct pd_spans *spans, struct pd_span *span, uint64_t time);
void pd_drop_span(struct pd_span *span); /* accepts NULL */

/* Records between these times were lost. */
void pd_spans_lose(struct pd_spans *spans, uint64_t start, uint64_t end);

perfdata_error *pd_spans_finish(struct pd_spans *spans);
void pd_spans_free(struct pd_spans *spans);

#endif
