/* A function's total is what is spent between entering and leaving it. So a stack costs only as
 * much work as it differs from the one before, and a block's stacks are taken in the tree's order.
 * Each part takes the next block of stacks until none is left, and their costs are added up at the
 * end. */
#include "store/write/function_totals.h"

#include "base/sort.h"
#include "names/canonical.h"
#include "store/write/presence.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

struct block {
    struct pd_block_rows rows;
    sem_t done; /* or given up */
};

/* Of the copies of one function, taken as one. */
struct copies {
    struct pd_cost total;
    uint32_t present; /* how many are on the stack */
};

struct part {
    struct pd_job job;
    struct pd_serial_queue queue;
    struct pd_function_totals *totals;
    struct pd_call_walk walk;
    struct pd_presence presence;
    /* Of the event that is being counted. */
    struct pd_cost spent;
    struct pd_total *functions;
    struct pd_cost *calls;
    struct copies *copies; /* by the first of them */
};

struct pd_function_totals {
    struct pd_job job, ranking; /* the first makes the graph, and starts the parts */
    struct pd_serial_queue queue, ranking_queue;
    sem_t ranked;
    const struct pd_sink *sink;
    const struct pd_name_ids *names;
    struct pd_ids ids;
    uint32_t first_event; /* most recordings have only one, which the first walk counts */
    struct pd_call_graph graph;
    uint32_t *ranks;
    uint32_t *first_copies; /* by function; 0 if it has no other */
    struct pd_pool *pool;
    VEC(struct part) parts;
    VEC(struct block) blocks;
    atomic_size_t next_block;
};

void pd_function_totals_free(struct pd_function_totals *const *variable)
{
    struct pd_function_totals *totals = *variable;
    if (!totals)
        return;
    pd_pool_free(totals->pool);
    VEC_FOREACH (part, &totals->parts) {
        pd_call_walk_free(&part->walk);
        pd_presence_free(&part->presence);
        free(part->functions);
        free(part->calls);
        free(part->copies);
    }
    VEC_FREE(&totals->parts);
    VEC_FOREACH (block, &totals->blocks) {
        pd_block_rows_free(&block->rows);
        sem_destroy(&block->done);
    }
    VEC_FREE(&totals->blocks);
    pd_call_graph_free(&totals->graph);
    sem_destroy(&totals->ranked);
    free(totals->ranks);
    free(totals->first_copies);
    free(totals);
}

static void move_to(struct part *part, uint32_t stack)
{
    struct pd_call_walk *walk = &part->walk;
    struct pd_cost spent = part->spent;
    struct pd_cost negated = {.samples = -spent.samples, .period = -spent.period};
    pd_call_walk_move(walk, stack);
    const uint32_t *first_copies = part->totals->first_copies;
    VEC_FOREACH (function, &walk->functions.left) {
        struct copies *copies = &part->copies[first_copies[*function]];
        pd_cost_add(&part->functions[*function].total, spent);
        if (!--copies->present)
            pd_cost_add(&copies->total, spent);
    }
    VEC_FOREACH (function, &walk->functions.entered) {
        struct copies *copies = &part->copies[first_copies[*function]];
        pd_cost_add(&part->functions[*function].total, negated);
        if (!copies->present++)
            pd_cost_add(&copies->total, negated);
    }
    VEC_FOREACH (call, &walk->calls.left)
        pd_cost_add(&part->calls[*call], spent);
    VEC_FOREACH (call, &walk->calls.entered)
        pd_cost_add(&part->calls[*call], negated);
}

/* The walk is at that stack. */
static void spend(struct part *part, const struct pd_stack_cost *weight)
{
    uint32_t function = pd_running_function(&part->totals->graph, weight->stack);
    pd_cost_add(&part->functions[function].self, weight->cost);
    pd_cost_add(&part->spent, weight->cost);
}

static perfdata_error *walk_block(struct part *part, size_t number)
{
    const struct pd_function_totals *totals = part->totals;
    const struct pd_sink *sink = totals->sink;
    struct pd_block_rows *block = &totals->blocks.items[number].rows;
    int64_t first = ((pd_block_of(&totals->ids, 1) + (int64_t)number) << PD_BLOCK_BITS) -
                    totals->ids.in[PD_STACKS].base;
    int64_t end = MIN(first + (1 << PD_BLOCK_BITS), (int64_t)sink->cost_index.count);
    AUTO_VEC VEC(struct pd_map_slot) order = {0};
    for (int64_t stack = MAX(first, 1); stack < end; stack++)
        if (pd_stack_cost_place(&sink->stack_costs, &sink->cost_index, stack))
            TRY(VEC_PUSH(&order,
                         (struct pd_map_slot){.key = totals->ranks[stack], .value = stack}));
    TRY(VEC_SORT(&order));
    VEC_FOREACH (next, &order) {
        uint32_t stack = next->value;
        move_to(part, stack);
        TRY(pd_presence_add(&part->presence, block, stack, &part->walk.functions));
        const struct pd_stack_cost *summed =
            pd_find_stack_cost(&sink->stack_costs, &sink->cost_index, stack, totals->first_event);
        if (summed)
            spend(part, summed);
    }
    move_to(part, 0);
    return pd_presence_end_block(&part->presence, block);
}

static perfdata_error *begin_part(struct part *part)
{
    const struct pd_function_totals *totals = part->totals;
    TRY(pd_call_walk_begin(&part->walk));
    TRY_ALLOC(part->functions = calloc(totals->names->functions.count, sizeof *part->functions));
    TRY_ALLOC(part->copies = calloc(totals->names->functions.count, sizeof *part->copies));
    TRY_ALLOC(part->calls = calloc(totals->graph.calls.count, sizeof *part->calls));
    return NULL;
}

/* The writer waits for every block, even after a failure. */
static perfdata_error *walk_blocks(struct pd_job *job, bool skip)
{
    struct part *part = (struct part *)job;
    struct pd_function_totals *totals = part->totals;
    perfdata_error *error = skip ? NULL : begin_part(part);
    for (size_t number; (number = totals->next_block++) < totals->blocks.count;) {
        if (!skip && !error)
            error = walk_block(part, number);
        sem_post(&totals->blocks.items[number].done);
    }
    return error;
}

static perfdata_error *find_copies(struct pd_function_totals *totals)
{
    const struct pd_profile *profile = totals->graph.profile;
    AUTO(pd_map_free) struct pd_map firsts = {0};
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    TRY_ALLOC(totals->first_copies = calloc(profile->functions.count, sizeof(uint32_t)));
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const struct pd_function *function = &profile->functions.items[i];
        const char *name;
        TRY(pd_canonical_name(&arena, function->name, function->short_name, &name));
        uint64_t hash = pd_function_hash(pd_function_object(profile, i)->path, name);
        uint32_t first = name ? pd_map_get(&firsts, hash) : 0;
        if (first)
            totals->first_copies[i] = totals->first_copies[first] = first;
        else if (name)
            TRY(pd_map_add(&firsts, hash, i));
    }
    return NULL;
}

static perfdata_error *rank(struct pd_job *job, bool skip)
{
    struct pd_function_totals *totals = CONTAINER_OF(job, struct pd_function_totals, ranking);
    perfdata_error *error = skip ? NULL : find_copies(totals) ?: pd_rank_stacks(totals->graph.profile, &totals->ranks);
    sem_post(&totals->ranked);
    return error;
}

static perfdata_error *start_parts(struct pd_job *job, bool skip)
{
    struct pd_function_totals *totals = (struct pd_function_totals *)job;
    perfdata_error *error = skip ? NULL : pd_call_graph_build(&totals->graph);
    TEMP_FAILURE_RETRY(sem_wait(&totals->ranked));
    if (skip || error || !totals->ranks) {
        VEC_FOREACH (block, &totals->blocks)
            sem_post(&block->done);
        return error;
    }
    VEC_FOREACH (part, &totals->parts) {
        *part = (struct part){.job.run = walk_blocks,
                              .totals = totals,
                              .walk.graph = &totals->graph,
                              .presence.names = totals->names};
        TRY(pd_pool_submit(totals->pool, &part->queue, &part->job));
    }
    return NULL;
}

perfdata_error *pd_function_totals_start(const struct pd_sink *sink,
                                         const struct pd_name_ids *names, const struct pd_ids *ids,
                                         unsigned jobs, struct pd_function_totals **result)
{
    if (!sink->stack_costs.count)
        return NULL;
    struct pd_function_totals *totals = *result = malloc(sizeof *totals);
    TRY_ALLOC(totals);
    *totals = (struct pd_function_totals){.job.run = start_parts,
                                          .ranking.run = rank,
                                          .sink = sink,
                                          .names = names,
                                          .ids = *ids,
                                          .first_event = UINT32_MAX,
                                          .graph.profile = &sink->recording->profile};
    sem_init(&totals->ranked, 0, 0);
    VEC_FOREACH (summed, &sink->stack_costs)
        totals->first_event = MIN(totals->first_event, summed->event);
    size_t blocks = pd_block_of(ids, sink->cost_index.count - 1) + 1 - pd_block_of(ids, 1);
    size_t parts = MIN(MAX(jobs, 1), blocks);
    TRY(VEC_EXTEND(&totals->blocks, blocks));
    VEC_FOREACH (block, &totals->blocks)
        sem_init(&block->done, 0, 0);
    TRY(VEC_EXTEND(&totals->parts, parts));
    TRY(pd_pool_create(parts > 1 ? parts : 0, SIZE_MAX, &totals->pool));
    TRY(pd_pool_submit(totals->pool, &totals->ranking_queue, &totals->ranking));
    return pd_pool_submit(totals->pool, &totals->queue, &totals->job);
}

/* These three leave the costs zero, for the next event. The first reads those of the second. */

static perfdata_error *write_overlaps(struct pd_function_totals *totals,
                                      struct pd_row_output *output, uint32_t event)
{
    size_t count = totals->names->functions.count;
    AUTO_FREE struct {
        struct pd_cost overlap;
        uint64_t functions, count;
    } *sums = calloc(count, sizeof *sums);
    TRY_ALLOC(sums);
    for (size_t i = 1; i < count; i++) {
        __auto_type sum = &sums[totals->first_copies[i]];
        struct pd_cost own = {0};
        VEC_FOREACH (part, &totals->parts) {
            struct pd_cost together = part->copies[i].total;
            pd_cost_add(&own, part->functions[i].total);
            pd_cost_add(&sum->overlap, (struct pd_cost){-together.samples, -together.period});
            part->copies[i].total = (struct pd_cost){0};
        }
        pd_cost_add(&sum->overlap, own);
        sum->functions += own.samples ? pd_hash(totals->names->functions.items[i]) : 0;
        sum->count += own.samples != 0;
    }
    for (size_t i = 1; i < count; i++)
        if (sums[i].count > 1)
            TRY(PD_MAKE(output, PD_OVERLAPS,
                        (struct pd_overlap_row){.event = pd_integer(event),
                                                .functions = pd_integer(sums[i].functions),
                                                .samples = pd_integer(sums[i].overlap.samples),
                                                .period = pd_integer(sums[i].overlap.period)}));
    return NULL;
}

static perfdata_error *write_totals(struct pd_function_totals *totals, struct pd_row_output *output,
                                    uint32_t event)
{
    for (size_t i = 1; i < totals->names->functions.count; i++) {
        struct pd_total cost = {0};
        VEC_FOREACH (part, &totals->parts) {
            pd_cost_add(&cost.self, part->functions[i].self);
            pd_cost_add(&cost.total, part->functions[i].total);
            part->functions[i] = (struct pd_total){0};
        }
        if (cost.total.samples)
            TRY(PD_MAKE(output, PD_TOTALS,
                        (struct pd_total_row){
                            .event = pd_integer(event),
                            .function_id = pd_integer(totals->names->functions.items[i]),
                            .self_samples = pd_integer(cost.self.samples),
                            .self_period = pd_integer(cost.self.period),
                            .total_samples = pd_integer(cost.total.samples),
                            .total_period = pd_integer(cost.total.period),
                        }));
    }
    return NULL;
}

static perfdata_error *write_calls(struct pd_function_totals *totals, struct pd_row_output *output,
                                   uint32_t event)
{
    const int64_t *ids = totals->names->functions.items;
    for (size_t i = 0; i < totals->graph.calls.count; i++) {
        struct pd_call call = totals->graph.calls.items[i];
        struct pd_cost cost = {0};
        VEC_FOREACH (part, &totals->parts) {
            pd_cost_add(&cost, part->calls[i]);
            part->calls[i] = (struct pd_cost){0};
        }
        if (cost.samples && call.caller)
            TRY(PD_MAKE(output, PD_CALLS,
                        (struct pd_call_row){.event = pd_integer(event),
                                             .caller_id = pd_integer(ids[call.caller]),
                                             .callee_id = pd_integer(ids[call.callee]),
                                             .samples = pd_integer(cost.samples),
                                             .period = pd_integer(cost.period)}));
    }
    return NULL;
}

static perfdata_error *count_other_events(struct pd_function_totals *totals,
                                          struct pd_row_output *output)
{
    struct part *part = totals->parts.items;
    AUTO_VEC VEC(struct pd_map_slot) others = {0};
    VEC_FOREACH (summed, &totals->sink->stack_costs) {
        uint64_t order = (uint64_t)summed->event << 32 | totals->ranks[summed->stack];
        if (summed->event != totals->first_event)
            TRY(VEC_PUSH(&others, (struct pd_map_slot){.key = order, .pointer = summed}));
    }
    TRY(VEC_SORT(&others));
    VEC_FOREACH (next, &others) {
        const struct pd_stack_cost *summed = next->pointer;
        move_to(part, summed->stack);
        spend(part, summed);
        if (next != VEC_LAST(&others) && next[1].key >> 32 == summed->event)
            continue;
        move_to(part, 0);
        TRY(write_overlaps(totals, output, summed->event));
        TRY(write_totals(totals, output, summed->event));
        TRY(write_calls(totals, output, summed->event));
    }
    return NULL;
}

perfdata_error *pd_function_totals_write(struct pd_function_totals *totals,
                                         struct pd_row_output *output)
{
    if (!totals)
        return NULL;
    VEC_FOREACH (block, &totals->blocks) {
        TEMP_FAILURE_RETRY(sem_wait(&block->done));
        TRY(pd_block_rows_write(&block->rows, output, &totals->ids));
        pd_block_rows_free(&block->rows);
    }
    TRY(pd_pool_wait(totals->pool));
    TRY(write_overlaps(totals, output, totals->first_event));
    TRY(write_totals(totals, output, totals->first_event));
    TRY(write_calls(totals, output, totals->first_event));
    return count_other_events(totals, output);
}
