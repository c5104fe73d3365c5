#include "import/spans.h"

static perfdata_error *let_go(struct pd_span *span)
{
    if (span->claims || span->fate == PD_SPAN_OPEN)
        return NULL;
    perfdata_error *error =
        span->fate == PD_SPAN_ENDED ? span->complete(span->context, span) : NULL;
    free(span);
    return error;
}

perfdata_error *pd_settle_claim(struct pd_claim claim, const struct pd_sample *sample)
{
    if (!claim.span)
        return NULL;
    if (sample && claim.copy->time_ns == sample->time_ns)
        *claim.copy = *sample;
    if (!sample && claim.span->fate == PD_SPAN_ENDED)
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

perfdata_error *pd_end_span(struct pd_span *span, uint64_t time)
{
    span->end = time;
    span->fate = PD_SPAN_ENDED;
    return let_go(span);
}
