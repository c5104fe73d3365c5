#include "store/index.h"

#include "base/sort.h"
#include "model/calls.h"
#include "store/presence.h"

enum { LARGEST_PIECE = 1 << 20 }; /* of the packed profile, in a row */

struct pd_stack_block {
    VEC(uint32_t) stacks; /* that were sampled, by their bits */
};

/* The costs of one event, as its stacks are walked. */
struct census {
    struct pd_index *index;
    const struct pd_name_ids *names;
    struct pd_call_graph graph;
    struct pd_presence presence;
    struct pd_total *functions;
    struct pd_cost *calls;
};

static int64_t block_of(const struct pd_index *index, uint32_t stack)
{
    return (index->ids->in[PD_STACKS].base + stack) >> PD_BLOCK_BITS;
}

static perfdata_error *write_samples(struct pd_index *index, struct pd_samples *samples)
{
    VEC_FOREACH (block, &samples->blocks)
        TRY(PD_WRITE(index->writer, PD_PACKS, index->ids,
                     (struct pd_pack_row){
                         .part = pd_integer(samples == &index->samples ? PD_PACK_SAMPLES
                                                                       : PD_PACK_INTERVALS),
                         .earliest_ns = pd_integer(block->earliest_ns),
                         .latest_ns = pd_integer(block->latest_ns),
                         .bytes = pd_blob(block->bytes.items, block->bytes.count),
                     }));
    pd_samples_free(samples);
    return NULL;
}

static perfdata_error *give_bit(struct pd_index *index, uint32_t stack)
{
    size_t place = block_of(index, stack) - block_of(index, 0);
    TRY(VEC_EXTEND(&index->blocks, place + 1));
    __auto_type stacks = &index->blocks.items[place].stacks;
    TRY(PD_WRITE(
        index->writer, PD_SAMPLED, index->ids,
        (struct pd_sampled_row){.stack = pd_integer(stack), .bit = pd_integer(stacks->count)}));
    return VEC_PUSH(stacks, stack);
}

/* Intervals come as they end, and wait to be put in the order in which they began. */
perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample)
{
    const pd_weights *weights = &index->sink->weights;
    if (weights->count > index->weights_seen && !weights->items[index->weights_seen++].earlier)
        TRY(give_bit(index, sample->stack));
    if (index->sink->recording->events.items[sample->event - 1].derived)
        return pd_samples_add(&index->intervals, sample);
    TRY(pd_samples_add(&index->samples, sample));
    return index->samples.room ? NULL : write_samples(index, &index->samples);
}

static perfdata_error *write_packs(struct pd_index *index, const struct pd_name_ids *names)
{
    struct pd_sample_limits any = {.events = SIZE_MAX, .tasks = SIZE_MAX, .stacks = SIZE_MAX};
    TRY(write_samples(index, &index->samples));
    TRY(pd_samples_sort(&index->intervals, any));
    TRY(write_samples(index, &index->intervals));
    AUTO_VEC pd_bytes bytes = {0};
    TRY(pd_pack_profile(&index->sink->recording->profile, names, &bytes));
    for (size_t at = 0; at < bytes.count; at += LARGEST_PIECE)
        TRY(PD_WRITE(
            index->writer, PD_PACKS, index->ids,
            (struct pd_pack_row){
                .part = pd_integer(PD_PACK_PROFILE),
                .bytes = pd_blob(bytes.items + at, MIN(bytes.count - at, (size_t)LARGEST_PIECE))}));
    return NULL;
}

/* The weight's stack is the one whose calls were listed last. */
static void count(struct census *census, const struct pd_weight *weight)
{
    const struct pd_profile *profile = census->graph.profile;
    const struct pd_frame *leaf =
        &profile->frames.items[profile->stacks.items[weight->stack].frame];
    struct pd_cost cost = weight->cost;
    pd_cost_add(&census->functions[profile->locations.items[leaf->first_location].function].self,
                cost);
    VEC_FOREACH (function, &census->graph.listed_functions)
        pd_cost_add(&census->functions[*function].total, cost);
    VEC_FOREACH (call, &census->graph.listed_calls)
        pd_cost_add(&census->calls[*call], cost);
}

/* Leaves the costs zero, for the next event. */
static perfdata_error *write_costs(struct census *census, uint32_t event)
{
    struct pd_index *index = census->index;
    const int64_t *ids = census->names->functions.items;
    for (size_t i = 1; i < census->names->functions.count; i++) {
        struct pd_total cost = census->functions[i];
        census->functions[i] = (struct pd_total){0};
        if (cost.total.samples)
            TRY(PD_WRITE(index->writer, PD_TOTALS, index->ids,
                         (struct pd_total_row){.event = pd_integer(event),
                                               .function_id = pd_integer(ids[i]),
                                               .self_samples = pd_integer(cost.self.samples),
                                               .self_period = pd_integer(cost.self.period),
                                               .total_samples = pd_integer(cost.total.samples),
                                               .total_period = pd_integer(cost.total.period)}));
    }
    for (size_t i = 0; i < census->graph.calls.count; i++) {
        struct pd_call call = census->graph.calls.items[i];
        struct pd_cost cost = census->calls[i];
        census->calls[i] = (struct pd_cost){0};
        if (cost.samples && call.caller)
            TRY(PD_WRITE(index->writer, PD_CALLS, index->ids,
                         (struct pd_call_row){.event = pd_integer(event),
                                              .caller_id = pd_integer(ids[call.caller]),
                                              .callee_id = pd_integer(ids[call.callee]),
                                              .samples = pd_integer(cost.samples),
                                              .period = pd_integer(cost.period)}));
    }
    return NULL;
}

/* Most recordings have one event, which is counted on the same walk. */
static perfdata_error *walk_block(struct census *census, size_t place, uint32_t event)
{
    const struct pd_sink *sink = census->index->sink;
    const struct pd_stack_block *block = &census->index->blocks.items[place];
    pd_presence_begin(&census->presence, block->stacks.count);
    VEC_FOREACH (stack, &block->stacks) {
        pd_list_calls(&census->graph, *stack);
        TRY(pd_presence_add(&census->presence, *stack, census->graph.listed_functions.items,
                            census->graph.listed_functions.count));
        const struct pd_weight *weight =
            pd_find_weight(&sink->weights, &sink->weight_index, *stack, event);
        if (weight)
            count(census, weight);
    }
    return pd_presence_write(&census->presence, block_of(census->index, 0) + (int64_t)place);
}

static perfdata_error *walk_other_events(struct census *census, uint32_t done)
{
    AUTO_VEC pd_weights others = {0};
    VEC_FOREACH (weight, &census->index->sink->weights) {
        if (weight->event != done) {
            TRY(VEC_PUSH(&others, *weight));
            VEC_LAST(&others)->rank = weight->event;
        }
    }
    TRY(VEC_SORT(&others));
    VEC_FOREACH (weight, &others) {
        pd_list_calls(&census->graph, weight->stack);
        count(census, weight);
        if (weight == VEC_LAST(&others) || weight[1].event != weight->event)
            TRY(write_costs(census, weight->event));
    }
    return NULL;
}

static void free_census(struct census *census)
{
    pd_call_graph_free(&census->graph);
    pd_presence_free(&census->presence);
    free(census->functions);
    free(census->calls);
}

static perfdata_error *take_census(struct pd_index *index, const struct pd_name_ids *names)
{
    AUTO(free_census)
    struct census census = {
        .index = index,
        .names = names,
        .graph.profile = &index->sink->recording->profile,
        .presence = {.writer = index->writer, .ids = index->ids, .names = names},
    };
    TRY(pd_call_graph_build(&census.graph));
    TRY_ALLOC(census.functions = calloc(names->functions.count, sizeof *census.functions));
    TRY_ALLOC(census.calls = calloc(census.graph.calls.count, sizeof *census.calls));
    uint32_t event = index->sink->weights.items[0].event;
    for (size_t place = 0; place < index->blocks.count; place++)
        TRY(walk_block(&census, place, event));
    TRY(write_costs(&census, event));
    return walk_other_events(&census, event);
}

perfdata_error *pd_index_finish(struct pd_index *index, const struct pd_name_ids *names)
{
    if (index->sink->weights.count)
        TRY(take_census(index, names));
    return write_packs(index, names);
}

void pd_index_free(struct pd_index *index)
{
    pd_samples_free(&index->samples);
    pd_samples_free(&index->intervals);
    VEC_FOREACH (block, &index->blocks)
        VEC_FREE(&block->stacks);
    VEC_FREE(&index->blocks);
}

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids)
{
    static const enum pd_table tables[] = {PD_PACKS, PD_SAMPLED, PD_PRESENCE, PD_TOTALS, PD_CALLS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(pd_delete_rows(sql, tables[i], ids));
    return NULL;
}
