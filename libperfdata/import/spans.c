#include "import/spans.h"

static perfdata_error *let_go(struct pd_pending_interval *pending)
{
    if (pending->requests || pending->fate == PD_INTERVAL_OPEN)
        return NULL;
    perfdata_error *error =
        pending->fate == PD_INTERVAL_ENDED ? pending->complete(pending->context, pending) : NULL;
    free(pending);
    return error;
}

perfdata_error *pd_answer_request(struct pd_stack_request request, const struct pd_sample *sample)
{
    if (!request.pending)
        return NULL;
    if (sample && request.copy->time_ns == sample->time_ns)
        *request.copy = *sample;
    if (!sample && request.pending->fate == PD_INTERVAL_ENDED)
        request.pending->fate = PD_INTERVAL_DROPPED;
    request.pending->requests--;
    return let_go(request.pending);
}

void pd_drop_interval(struct pd_pending_interval *pending)
{
    if (pending && pending->requests)
        pending->fate = PD_INTERVAL_DROPPED;
    else
        free(pending);
}

perfdata_error *pd_end_interval(struct pd_pending_interval *pending, uint64_t time)
{
    pending->end = time;
    pending->fate = PD_INTERVAL_ENDED;
    return let_go(pending);
}
