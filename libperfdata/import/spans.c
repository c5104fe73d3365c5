#include "import/spans.h"

/* A loss is over as soon as perf has emptied the buffer, which is far sooner than these. */
enum { MOST_HELD = 1 << 16 };
#define LONGEST_HOLD_NS UINT64_C(2000000000)

static perfdata_error *let_go(struct pd_span *span)
{
    if (span->claims || span->fate == PD_SPAN_OPEN)
        return NULL;
    perfdata_error *error = span->fate == PD_SPAN_DUE ? span->write(span->context, span) : NULL;
    free(span);
    return error;
}

perfdata_error *pd_settle_claim(struct pd_claim claim, const struct pd_sample *sample)
{
    if (!claim.span)
        return NULL;
    if (sample && claim.copy->time_ns == sample->time_ns)
        *claim.copy = *sample;
    if (!sample && claim.span->fate == PD_SPAN_DUE)
        claim.span->fate = PD_SPAN_DROPPED;
    claim.span->claims--;
    return let_go(claim.span);
}

void pd_drop_span(struct pd_span *span)
{
    if (span && span->claims)
        span->fate = PD_SPAN_DROPPED;
    else
        free(span);
}

static struct pd_span *take_first(struct pd_spans *spans)
{
    struct pd_span *span = spans->first;
    spans->first = span->next;
    spans->count--;
    return span;
}

static perfdata_error *write_first(struct pd_spans *spans)
{
    struct pd_span *span = take_first(spans);
    span->fate = PD_SPAN_DUE;
    return let_go(span);
}

perfdata_error *pd_spans_end(struct pd_spans *spans, struct pd_span *span, uint64_t time)
{
    span->end = time;
    span->is_doubtful = span->start < spans->last_loss;
    *(spans->count++ ? &spans->last->next : &spans->first) = span;
    span->previous = spans->last;
    spans->last = span;
    while (spans->count > MOST_HELD ||
           (spans->count && !spans->first->claims && time > spans->first->end &&
            time - spans->first->end > LONGEST_HOLD_NS))
        TRY(write_first(spans));
    return NULL;
}

/* Spans are held in the order of their ends. */
void pd_spans_lose(struct pd_spans *spans, uint64_t start, uint64_t end)
{
    spans->last_loss = MAX(spans->last_loss, end);
    struct pd_span *span = spans->last;
    for (size_t left = spans->count; left && span->end > start; left--, span = span->previous)
        span->is_doubtful = true;
}

perfdata_error *pd_spans_finish(struct pd_spans *spans)
{
    while (spans->count)
        TRY(write_first(spans));
    return NULL;
}

void pd_spans_free(struct pd_spans *spans)
{
    while (spans->count)
        pd_drop_span(take_first(spans));
}
