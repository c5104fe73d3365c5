#include "latency/span_costs.h"

enum { STATES = PD_SPAN_UNKNOWN + 1 };

perfdata_error *pd_span_costs_init(struct pd_span_costs *costs, perfdata_selection *selection)
{
    costs->selection = selection;
    costs->waiters = (struct pd_waiters){selection->profile, .is_for_running = true};
    return pd_choose_clock(&costs->clock, &selection->snapshot->recording);
}

perfdata_error *pd_add_to_span_group(struct pd_span_costs *costs, uint32_t number,
                                     const struct pd_kept_span *span)
{
    uint64_t length = span->span.end - span->span.start;
    bool is_short = length < costs->clock.running_ns;
    TRY(VEC_EXTEND(&costs->groups, (size_t)number + 1));
    struct pd_span_group *group = &costs->groups.items[number];
    group->count++;
    group->total_ns += length;
    group->kinds[is_short].running_ns += length;
    return pd_spans_add(&costs->spans, span->life,
                        (struct pd_span){span->span.start, span->span.end, 2 * number + is_short});
}

static perfdata_error *charge(struct pd_span_group *group, uint32_t stack, enum pd_span_state state,
                              uint64_t amount)
{
    uint64_t key = (uint64_t)stack * STATES + state;
    group->samples += amount && stack;
    return amount ? pd_map_set(&group->costs, key, (pd_map_get(&group->costs, key) + amount) ?: 1)
                  : NULL;
}

enum pass { WAITS, SUMS, SHARES };

static perfdata_error *add_part(struct pd_span_costs *costs, enum pass pass,
                                const struct pd_sample *sample, struct pd_span part)
{
    struct pd_span_group *group = &costs->groups.items[part.name / 2];
    __auto_type kind = &group->kinds[part.name % 2];
    uint32_t stack = pd_selected_stack(costs->selection, sample->stack);
    if (pass == SUMS) {
        kind->sampled_ns += sample->period;
        return NULL;
    }
    if (pass == SHARES)
        return charge(group, stack, PD_SPAN_RUNNING,
                      (uint64_t)((double)sample->period / (double)MAX(kind->sampled_ns, 1) *
                                 (double)pd_sampled_part(kind->running_ns, kind->sampled_ns,
                                                         costs->clock.running_ns)));
    uint64_t woken = sample->time_ns + sample->period - MIN(pd_runnable_ns(sample), sample->period);
    woken = MIN(MAX(woken, part.start), part.end);
    kind->running_ns -= MIN(part.end - part.start, kind->running_ns);
    TRY(charge(group, stack, PD_SPAN_BLOCKED, woken - part.start));
    return charge(group, stack, PD_SPAN_RUNNABLE, part.end - woken);
}

static perfdata_error *add_samples(struct pd_span_costs *costs, enum pass pass)
{
    const struct pd_snapshot *snapshot = costs->selection->snapshot;
    const struct pd_event_choice *clock = &costs->clock;
    AUTO(pd_sweep_free) struct pd_sweep sweep = {&costs->spans};
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, pass == WAITS ? &snapshot->intervals.blocks : &snapshot->samples.blocks) {
        TRY(pd_stop_check(costs->selection->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &list));
        VEC_FOREACH (sample, &list) {
            if (sample->time_ns <= 0 ||
                (pass != WAITS && !clock->events.items[sample->event - 1].chosen))
                continue;
            sample->period = pass != WAITS && clock->counts_running ? clock->running_ns
                                                                    : MIN(sample->period, BIT(62));
            TRY(pd_sweep_to(&sweep, snapshot->tasks.items[sample->task].life, sample->time_ns,
                            sample->time_ns + (pass == WAITS ? sample->period : 1)));
            VEC_FOREACH (part, &sweep.found)
                TRY(add_part(costs, pass, sample, *part));
        }
    }
    return NULL;
}

perfdata_error *pd_sum_span_groups(struct pd_span_costs *costs)
{
    bool has_waits = costs->selection->snapshot->intervals.blocks.count;
    TRY(pd_spans_sort(&costs->spans));
    for (enum pass pass = WAITS; pass <= (costs->clock.running_ns ? SHARES : WAITS); pass++)
        TRY(add_samples(costs, pass));
    VEC_FOREACH (group, &costs->groups) {
        for (size_t i = 0; i < COUNT_OF(group->kinds); i++) {
            uint64_t running = group->kinds[i].running_ns;
            TRY(charge(group, 0, has_waits ? PD_SPAN_RUNNING : PD_SPAN_UNKNOWN,
                       running - pd_sampled_part(running, group->kinds[i].sampled_ns,
                                                 costs->clock.running_ns)));
        }
    }
    return NULL;
}

void pd_span_costs_free(struct pd_span_costs *costs)
{
    VEC_FOREACH (group, &costs->groups)
        pd_map_free(&group->costs);
    VEC_FREE(&costs->groups);
    pd_spans_free(&costs->spans);
    pd_waiters_free(&costs->waiters);
    pd_event_choice_free(&costs->clock);
}

enum { SLOW, TYPICAL, SIDES };

struct comparison {
    struct pd_waiters *waiters;
    const struct pd_span_group *groups[SIDES];
    struct pd_map totals[SIDES]; /* by function */
    struct pd_map places;        /* of excesses from 1, by a function and a state */
    pd_waiter_list callers;
    uint64_t least_of_most; /* the smallest total of a function that has half of the slow time */
};

static void free_comparison(struct comparison *comparison)
{
    pd_map_free(&comparison->totals[SLOW]);
    pd_map_free(&comparison->totals[TYPICAL]);
    pd_map_free(&comparison->places);
    VEC_FREE(&comparison->callers);
}

static double share_of(const struct comparison *comparison, int side, uint32_t function)
{
    return (double)pd_map_get(&comparison->totals[side], function) /
           (double)MAX(comparison->groups[side]->total_ns, 1);
}

/* Spans of some microseconds have no typical samples, since a sample makes one slow. Then the slow
 * ones are put down to the innermost function that has most of their time, and to those beside it.
 */
static perfdata_error *find_function(struct comparison *comparison, uint32_t stack,
                                     uint32_t *function)
{
    enum { FEWEST_SAMPLES = 5, FAR_COMMONER = 4 };
    bool knows_typical =
        comparison->totals[TYPICAL].count && comparison->groups[TYPICAL]->samples >= FEWEST_SAMPLES;
    TRY(pd_find_callers(comparison->waiters, stack, &comparison->callers));
    *function = 0;
    for (size_t i = comparison->callers.count; i--;) {
        uint32_t inner = pd_waiter_function(comparison->waiters, &comparison->callers.items[i]);
        bool is_minor = pd_map_get(&comparison->totals[SLOW], inner) < comparison->least_of_most;
        if (!knows_typical && is_minor &&
            pd_map_get(&comparison->totals[SLOW], *function) == comparison->least_of_most)
            break;
        *function = inner;
        if (knows_typical ? share_of(comparison, SLOW, inner) >
                                FAR_COMMONER * share_of(comparison, TYPICAL, inner)
                          : is_minor)
            break;
    }
    return NULL;
}

static perfdata_error *add_cost(struct comparison *comparison, int side,
                                const struct pd_map_slot *cost, pd_excesses *excesses)
{
    struct pd_excess fresh = {.stack = cost->key / STATES, .state = cost->key % STATES};
    TRY(find_function(comparison, fresh.stack, &fresh.function));
    uint64_t key = (uint64_t)fresh.function * STATES + fresh.state;
    if (!pd_map_get(&comparison->places, key)) {
        TRY(VEC_PUSH(excesses, fresh));
        TRY(pd_map_add(&comparison->places, key, excesses->count));
    }
    struct pd_excess *excess = &excesses->items[pd_map_get(&comparison->places, key) - 1];
    *(side == SLOW ? &excess->slow_ns : &excess->typical_ns) +=
        (double)cost->value / (double)comparison->groups[side]->count;
    if (side == SLOW && cost->value > excess->stack_ns) {
        excess->stack = fresh.stack;
        excess->stack_ns = cost->value;
    }
    return NULL;
}

static int compare_excesses(const void *first, const void *second)
{
    const struct pd_excess *a = first, *b = second;
    double more = (a->slow_ns - a->typical_ns) - (b->slow_ns - b->typical_ns);
    return (more < 0) - (more > 0) ?: (a->function > b->function) - (a->function < b->function) ?: (int)a->state - (int)b->state;
}

perfdata_error *pd_find_excesses(struct pd_span_costs *costs, uint32_t slow, uint32_t typical,
                                 pd_excesses *excesses)
{
    TRY(VEC_EXTEND(&costs->groups, (size_t)MAX(slow, typical) + 1));
    AUTO(free_comparison)
    struct comparison comparison = {&costs->waiters,
                                    {&costs->groups.items[slow], &costs->groups.items[typical]}};
    excesses->count = 0;
    for (int side = 0; side < SIDES; side++)
        MAP_FOREACH (cost, &comparison.groups[side]->costs)
            TRY(pd_add_to_callers(&costs->waiters, cost->key / STATES, cost->value,
                                  &comparison.totals[side]));
    MAP_FOREACH (total, &comparison.totals[SLOW])
        if (total->value > comparison.groups[SLOW]->total_ns / 2)
            comparison.least_of_most = MIN(comparison.least_of_most ?: UINT64_MAX, total->value);
    for (int side = 0; side < SIDES; side++)
        MAP_FOREACH (cost, &comparison.groups[side]->costs)
            TRY(add_cost(&comparison, side, cost, excesses));
    if (excesses->count)
        qsort(excesses->items, excesses->count, sizeof *excesses->items, compare_excesses);
    return NULL;
}
