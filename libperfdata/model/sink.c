#include "model/sink.h"

perfdata_error *pd_sink_weigh(struct pd_sink *sink)
{
    const struct pd_weight *first = sink->unweighed, *end = first + sink->unweighed_count;
    sink->unweighed_count = 0;
    for (const struct pd_weight *next = first; next < end; next++)
        if (next->stack < sink->weight_index.count && sink->weight_index.items[next->stack])
            __builtin_prefetch(&sink->weights.items[sink->weight_index.items[next->stack] - 1]);
    for (const struct pd_weight *next = first; next < end; next++)
        TRY(pd_weigh(&sink->weights, &sink->weight_index, next->stack, next->event, next->cost));
    return NULL;
}

perfdata_error *pd_sink_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    struct pd_cost cost = pd_sample_cost(sample);
    pd_cost_add(&sink->recording->events.items[sample->event - 1].cost, cost);
    if (sample->stack)
        sink->unweighed[sink->unweighed_count++] =
            (struct pd_weight){.cost = cost, .stack = sample->stack, .event = sample->event};
    if (sink->unweighed_count == PD_UNWEIGHED)
        TRY(pd_sink_weigh(sink));
    return sink->sample(sink, sample);
}

perfdata_error *pd_sink_named(struct pd_sink *sink)
{
    TRY(pd_sink_weigh(sink));
    return sink->named(sink);
}

void pd_sink_free(struct pd_sink *sink)
{
    VEC_FREE(&sink->weights);
    VEC_FREE(&sink->weight_index);
}
