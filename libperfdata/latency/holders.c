/* What the holder of each row was running while the others waited for it. */
#include "latency/delays.h"

struct row {
    struct pd_tally *tally;
    struct pd_map stacks; /* how many of its holder's samples have each */
    uint64_t samples;
};

struct finder {
    struct pd_delays *delays;
    VEC(struct row) rows;
    struct pd_waiters waiters;
    struct pd_spans times; /* of holders; their names are places in `rows` */
};

static void free_finder(struct finder *finder)
{
    VEC_FOREACH (row, &finder->rows)
        pd_map_free(&row->stacks);
    VEC_FREE(&finder->rows);
    pd_spans_free(&finder->times);
    pd_waiters_free(&finder->waiters);
}

static perfdata_error *add_row(struct finder *finder, struct pd_tally *tally)
{
    const struct pd_task *tasks = finder->delays->graph.snapshot->tasks.items;
    if (!tally->shares.count ||
        tally->shares.items[0].longest.blocked->root->waker != PD_WAKER_THREAD)
        return NULL;
    VEC_FOREACH (blocked, &tally->shares.items[0].times) {
        const struct pd_blocked_time *root = (*blocked)->root;
        if ((*blocked)->start < root->end)
            TRY(pd_spans_add(&finder->times, tasks[root->waker_task].life,
                             (struct pd_span){(*blocked)->start, root->end, finder->rows.count}));
    }
    return VEC_PUSH(&finder->rows, (struct row){tally});
}

/* A holder counts even if the filter leaves it out. */
static perfdata_error *count_samples(struct finder *finder, const struct pd_event_choice *clock)
{
    const perfdata_selection *selection = finder->delays->selection;
    AUTO(pd_sweep_free) struct pd_sweep sweep = {&finder->times};
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &selection->snapshot->samples.blocks) {
        TRY(pd_stop_check(selection->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(selection->snapshot), &list));
        VEC_FOREACH (sample, &list) {
            if (!clock->events.items[sample->event - 1].chosen || sample->time_ns <= 0)
                continue;
            uint32_t stack = pd_selected_stack(selection, sample->stack);
            TRY(pd_sweep_to(&sweep, selection->snapshot->tasks.items[sample->task].life,
                            sample->time_ns, sample->time_ns + 1ULL));
            VEC_FOREACH (time, &sweep.found) {
                struct row *row = &finder->rows.items[time->name];
                TRY(pd_map_set(&row->stacks, stack, pd_map_get(&row->stacks, stack) + 1));
                row->samples++;
            }
        }
    }
    return NULL;
}

/* The innermost function that has half of the samples, or else the one that has most. It is shown
 * with its callers in the commonest stack that has it. */
static perfdata_error *name_work(struct finder *finder, const struct row *row)
{
    AUTO(pd_map_free) struct pd_map totals = {0};
    AUTO_VEC pd_waiter_list callers = {0};
    AUTO_VEC pd_chars path = {0};
    struct {
        uint64_t total, samples;
        uint32_t stack, function;
    } best = {0};
    uint64_t half = (row->samples + 1) / 2;
    MAP_FOREACH (slot, &row->stacks)
        TRY(pd_add_to_callers(&finder->waiters, slot->key, slot->value, &totals));
    MAP_FOREACH (slot, &row->stacks) {
        TRY(pd_find_callers(&finder->waiters, slot->key, &callers));
        VEC_FOREACH (caller, &callers) {
            uint32_t function = pd_waiter_function(&finder->waiters, caller);
            uint64_t total = pd_map_get(&totals, function);
            if (total == best.total              ? slot->value > best.samples
                : MIN(total, best.total) >= half ? total < best.total
                                                 : total > best.total)
                best = (typeof(best)){total, slot->value, slot->key, function};
        }
    }
    if (!best.function)
        return NULL;
    row->tally->running_percent = 100 * (double)best.total / (double)row->samples;
    TRY(pd_waiter_path(&finder->waiters, best.stack, best.function, &path));
    return pd_strings_add(&finder->delays->tallies.texts, path.items, &row->tally->running);
}

perfdata_error *pd_find_holders_work(struct pd_delays *delays)
{
    AUTO(free_finder)
    struct finder finder = {delays,
                            .waiters = {delays->selection->profile, .is_for_running = true}};
    AUTO(pd_event_choice_free) struct pd_event_choice clock = {0};
    for (int delay = 0; delay <= PD_DELAY_THREAD; delay++)
        VEC_FOREACH (tally, &delays->tallies.rows[delay])
            TRY(add_row(&finder, tally));
    VEC_FOREACH (tally, &delays->tallies.worst)
        TRY(add_row(&finder, tally));
    if (!finder.rows.count)
        return NULL;
    TRY(pd_choose_clock(&clock, &delays->graph.snapshot->recording));
    TRY(pd_spans_sort(&finder.times));
    TRY(clock.running_ns ? count_samples(&finder, &clock) : NULL);
    VEC_FOREACH (row, &finder.rows)
        TRY(name_work(&finder, row));
    return NULL;
}
