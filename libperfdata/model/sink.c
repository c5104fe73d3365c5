#include "model/sink.h"

enum { SUMMED_AT_ONCE = 4096, PREFETCH_DISTANCE = 8, MOST_WAITING = 8 };

struct pd_unsummed {
    struct pd_job job;
    struct pd_sink *sink;
    size_t count;
    struct unsummed_sample {
        uint64_t period, count;
        uint32_t stack, event;
    } items[SUMMED_AT_ONCE];
};

/* The cache misses of a batch can overlap. */
static perfdata_error *weigh(struct pd_job *job, bool skip)
{
    AUTO_FREE struct pd_unsummed *batch = (struct pd_unsummed *)job;
    pd_stack_costs *stack_costs = &batch->sink->stack_costs;
    pd_stack_cost_index *index = &batch->sink->cost_index;
    for (size_t i = 0; !skip && i < batch->count; i++) {
        const struct unsummed_sample *next = &batch->items[i];
        if (i + 2UL * PREFETCH_DISTANCE < batch->count)
            pd_prefetch_stack_cost(stack_costs, index, next[PREFETCH_DISTANCE].stack,
                                   next[2UL * PREFETCH_DISTANCE].stack);
        TRY(pd_add_stack_cost(stack_costs, index, next->stack, next->event,
                              (struct pd_cost){.samples = next->count, .period = next->period}));
    }
    return NULL;
}

static perfdata_error *hand_on(struct pd_sink *sink)
{
    bool wants_thread = sink->sums_aside && sink->unsummed->count == SUMMED_AT_ONCE;
    if (!sink->adder)
        TRY(pd_pool_create(wants_thread, MOST_WAITING, &sink->adder));
    return pd_pool_submit(sink->adder, &sink->queue, &TAKE(sink->unsummed)->job);
}

perfdata_error *pd_sink_sum(struct pd_sink *sink)
{
    if (sink->unsummed)
        TRY(hand_on(sink));
    return sink->adder ? pd_pool_wait(sink->adder) : NULL;
}

static perfdata_error *add_unsummed(struct pd_sink *sink, const struct pd_sample *sample)
{
    if (!sink->unsummed) {
        TRY_ALLOC(sink->unsummed = malloc(sizeof *sink->unsummed));
        sink->unsummed->job.run = weigh;
        sink->unsummed->sink = sink;
        sink->unsummed->count = 0;
    }
    sink->unsummed->items[sink->unsummed->count++] =
        (struct unsummed_sample){.period = sample->period,
                                 .count = pd_sample_cost(sample).samples,
                                 .stack = sample->stack,
                                 .event = sample->event};
    return sink->unsummed->count == SUMMED_AT_ONCE ? hand_on(sink) : NULL;
}

perfdata_error *pd_sink_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    pd_cost_add(&sink->recording->events.items[sample->event - 1].cost, pd_sample_cost(sample));
    if (sample->stack)
        TRY(add_unsummed(sink, sample));
    return sink->sample(sink, sample);
}

perfdata_error *pd_sink_named(struct pd_sink *sink)
{
    TRY(pd_sink_sum(sink));
    return sink->named(sink);
}

void pd_sink_free(struct pd_sink *sink)
{
    pd_pool_free(TAKE(sink->adder));
    free(TAKE(sink->unsummed));
    VEC_FREE(&sink->stack_costs);
    VEC_FREE(&sink->cost_index);
}
