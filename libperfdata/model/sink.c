#include "model/sink.h"

enum { WEIGHED_AT_ONCE = 4096, PREFETCH_DISTANCE = 16, MOST_WAITING = 8 };

struct pd_unweighed {
    struct pd_job job;
    struct pd_sink *sink;
    size_t count;
    struct unweighed_sample {
        uint64_t period;
        uint32_t count, stack, event;
    } items[WEIGHED_AT_ONCE];
};

/* Weighing misses the cache twice, and the misses of a batch can overlap. */
static perfdata_error *weigh(struct pd_job *job, bool skip)
{
    AUTO_FREE struct pd_unweighed *batch = (struct pd_unweighed *)job;
    pd_weights *weights = &batch->sink->weights;
    pd_weight_index *index = &batch->sink->weight_index;
    for (size_t i = 0; !skip && i < batch->count; i++) {
        const struct unweighed_sample *next = &batch->items[i];
        uint32_t later = batch->items[MIN(i + PREFETCH_DISTANCE, batch->count - 1)].stack;
        if (later < index->count && index->items[later])
            __builtin_prefetch(&weights->items[index->items[later] - 1]);
        TRY(pd_weigh(weights, index, next->stack, next->event,
                     (struct pd_cost){.samples = next->count, .period = next->period}));
    }
    return NULL;
}

static perfdata_error *hand_on(struct pd_sink *sink)
{
    bool wants_thread = sink->weighs_aside && sink->unweighed->count == WEIGHED_AT_ONCE;
    if (!sink->weigher)
        TRY(pd_pool_create(wants_thread, MOST_WAITING, &sink->weigher));
    return pd_pool_submit(sink->weigher, &sink->lane, &TAKE(sink->unweighed)->job);
}

perfdata_error *pd_sink_weigh(struct pd_sink *sink)
{
    if (sink->unweighed)
        TRY(hand_on(sink));
    return sink->weigher ? pd_pool_wait(sink->weigher) : NULL;
}

static perfdata_error *add_unweighed(struct pd_sink *sink, const struct pd_sample *sample)
{
    if (!sink->unweighed) {
        TRY_ALLOC(sink->unweighed = malloc(sizeof *sink->unweighed));
        sink->unweighed->job.run = weigh;
        sink->unweighed->sink = sink;
        sink->unweighed->count = 0;
    }
    sink->unweighed->items[sink->unweighed->count++] =
        (struct unweighed_sample){.period = sample->period,
                                  .count = pd_sample_cost(sample).samples,
                                  .stack = sample->stack,
                                  .event = sample->event};
    return sink->unweighed->count == WEIGHED_AT_ONCE ? hand_on(sink) : NULL;
}

perfdata_error *pd_sink_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    pd_cost_add(&sink->recording->events.items[sample->event - 1].cost, pd_sample_cost(sample));
    if (sample->stack)
        TRY(add_unweighed(sink, sample));
    return sink->sample(sink, sample);
}

perfdata_error *pd_sink_named(struct pd_sink *sink)
{
    TRY(pd_sink_weigh(sink));
    return sink->named(sink);
}

void pd_sink_free(struct pd_sink *sink)
{
    pd_pool_free(TAKE(sink->weigher));
    free(TAKE(sink->unweighed));
    VEC_FREE(&sink->weights);
    VEC_FREE(&sink->weight_index);
}
