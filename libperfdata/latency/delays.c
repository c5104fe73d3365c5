#include "latency/delays.h"

#include "analysis/syscalls.h"
#include "base/sort.h"

static perfdata_error *add_share(struct pd_tally *tally, uint64_t key, uint64_t amount,
                                 const struct pd_occurrence *occurrence)
{
    if (!pd_map_get(&tally->share_numbers, key)) {
        TRY(VEC_PUSH(&tally->shares, (struct pd_tally_share){.longest = *occurrence}));
        TRY(pd_map_add(&tally->share_numbers, key, tally->shares.count));
    }
    struct pd_tally_share *share = &tally->shares.items[pd_map_get(&tally->share_numbers, key) - 1];
    share->amount += amount;
    if (occurrence->duration_ns > share->longest.duration_ns)
        share->longest = *occurrence;
    return NULL;
}

static perfdata_error *add(const struct pd_snapshot *snapshot, struct pd_tally *tally,
                           const struct pd_occurrence *occurrence)
{
    if (!tally->count++ || occurrence->duration_ns > tally->worst.duration_ns)
        tally->worst = *occurrence;
    tally->total_ns += occurrence->duration_ns;
    tally->unfinished += occurrence->is_unfinished;
    TRY(pd_map_set(&tally->threads, snapshot->tasks.items[occurrence->task].thread, true));
    if (!occurrence->is_untimed)
        TRY(VEC_PUSH(&tally->durations, occurrence->duration_ns));
    if (occurrence->error)
        return add_share(tally, occurrence->error, 1, occurrence);
    const struct pd_blocked_time *root = occurrence->blocked ? occurrence->blocked->root : NULL;
    if (!root || !root->waker)
        return NULL;
    uint64_t thread =
        root->waker == PD_WAKER_THREAD ? snapshot->tasks.items[root->waker_task].thread : 0;
    return add_share(tally, thread * PD_WAKER_KINDS + root->waker, occurrence->duration_ns,
                     occurrence);
}

perfdata_error *pd_tally(struct pd_tallies *tallies, const struct pd_occurrence *occurrence)
{
    const char *comm = tallies->snapshot->tasks.items[occurrence->task].comm ?: "[unknown]";
    struct pd_map *numbers = &tallies->numbers[occurrence->delay];
    __auto_type rows = &tallies->rows[occurrence->delay];
    uint32_t name;
    TRY(pd_strings_add(&tallies->texts, comm, &name));
    uint64_t key = (uint64_t)name << 32 | occurrence->subject;
    if (!pd_map_get(numbers, key)) {
        TRY(VEC_PUSH(rows, (struct pd_tally){.comm = comm}));
        TRY(pd_map_add(numbers, key, rows->count));
    }
    TRY(add(tallies->snapshot, &rows->items[pd_map_get(numbers, key) - 1], occurrence));
    return add(tallies->snapshot, &tallies->totals[occurrence->delay], occurrence);
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_shares(const void *first, const void *second)
{
    const struct pd_tally_share *a = first, *b = second;
    return descending(a->amount, b->amount)
               ?: descending(b->longest.elapsed_ns, a->longest.elapsed_ns);
}

static int compare_tallies(const void *first, const void *second)
{
    const struct pd_tally *a = first, *b = second;
    return descending(a->total_ns, b->total_ns)
               ?: descending(a->count, b->count)
               ?: strcmp(a->comm, b->comm)
                      ?: descending(b->worst.subject, a->worst.subject);
}

static perfdata_error *sort_tally(struct pd_tally *tally)
{
    if (tally->shares.count)
        qsort(tally->shares.items, tally->shares.count, sizeof(struct pd_tally_share),
              compare_shares);
    return VEC_SORT(&tally->durations);
}

/* Puts the rows of each kind, their shares and their durations in order: the first two with the
 * largest first. Nothing can be added after that. */
static perfdata_error *tallies_sort(struct pd_tallies *tallies)
{
    for (int delay = 0; delay < PD_DELAY_KINDS; delay++) {
        __auto_type rows = &tallies->rows[delay];
        if (rows->count)
            qsort(rows->items, rows->count, sizeof *rows->items, compare_tallies);
        VEC_FOREACH (row, rows)
            TRY(sort_tally(row));
        TRY(sort_tally(&tallies->totals[delay]));
    }
    return NULL;
}

struct pd_value pd_tally_percentile(const struct pd_tally *tally, unsigned percent)
{
    uint64_t count = tally->durations.count;
    return PD_INTEGER_IF(count, tally->durations.items[(count * percent + 99) / 100 - 1]);
}

static void free_tally(struct pd_tally *tally)
{
    VEC_FREE(&tally->durations);
    VEC_FREE(&tally->shares);
    pd_map_free(&tally->threads);
    pd_map_free(&tally->share_numbers);
}

static void tallies_free(struct pd_tallies *tallies)
{
    for (int delay = 0; delay < PD_DELAY_KINDS; delay++) {
        VEC_FOREACH (row, &tallies->rows[delay])
            free_tally(row);
        VEC_FREE(&tallies->rows[delay]);
        pd_map_free(&tallies->numbers[delay]);
        free_tally(&tallies->totals[delay]);
    }
    pd_strings_free(&tallies->texts);
}

/* For a recording without context switches. */
static const char *const waiting_calls[] = {
    "epoll_*wait*", "*poll", "*select*",         "*nanosleep*",   "wait4",          "waitid",
    "accept*",      "pause", "rt_sigtimedwait*", "rt_sigsuspend", "io_*getevents*", NULL,
};

perfdata_error *pd_delay_path(struct pd_delays *delays, uint32_t stack, uint32_t *path)
{
    if (!pd_map_get(&delays->paths, stack)) {
        AUTO_VEC pd_chars text = {0};
        TRY(pd_waiter_path(&delays->waiters, stack, &text));
        TRY(pd_strings_add(&delays->tallies.texts, *text.items ? text.items : NULL, path));
        TRY(pd_map_add(&delays->paths, stack, (uint64_t)*path + 1));
    }
    *path = pd_map_get(&delays->paths, stack) - 1;
    return NULL;
}

/* Counts its time in the run queue, and marks the rest in its blocked time. */
static perfdata_error *take_interval(struct pd_delays *delays,
                                     const struct pd_sample_origin *origin,
                                     const struct pd_sample *interval)
{
    uint64_t runnable_ns = pd_runnable_ns(interval), blocked_ns = interval->period - runnable_ns;
    struct pd_blocked_time *blocked =
        pd_blocked_at(&delays->graph, interval->task, interval->time_ns);
    if (blocked)
        blocked->selected_ns += blocked_ns;
    delays->blocked += blocked_ns != 0;
    delays->without_wakeup += blocked_ns && !interval->wait.is_divided;
    if (!runnable_ns)
        return NULL;
    return pd_tally(&delays->tallies,
                    &(struct pd_occurrence){
                        .delay = PD_DELAY_RUN_QUEUE,
                        .task = interval->task,
                        .stack = interval->stack,
                        .elapsed_ns = pd_elapsed(origin, interval->time_ns) + blocked_ns,
                        .duration_ns = runnable_ns,
                        .is_unfinished = interval->wait.is_unfinished,
                    });
}

/* Without callchains a stack is only the scheduler's function. */
static bool shows_kernel_callers(const struct pd_snapshot *snapshot, uint32_t stack)
{
    static const char *const any_name[] = {"*", NULL};
    const struct pd_profile *profile = &snapshot->recording.profile;
    return pd_kernel_calls(profile, profile->stacks.items[stack].parent, any_name);
}

static perfdata_error *take_blocked(struct pd_delays *delays, const struct pd_blocked_time *blocked)
{
    const perfdata_selection *selection = delays->selection;
    struct pd_sample_origin origin = pd_selection_origin(selection);
    struct pd_occurrence occurrence = {
        .delay = blocked->delay,
        .task = blocked->task,
        .stack = pd_selected_stack(selection, blocked->stack),
        .elapsed_ns = MAX(pd_elapsed(&origin, (int64_t)blocked->start), selection->filter.from_ns),
        .duration_ns = blocked->selected_ns,
        .is_unfinished = blocked->is_unfinished,
        .blocked = blocked,
    };
    struct pd_waiter waiter;
    TRY(pd_delay_path(delays, occurrence.stack, &occurrence.subject));
    TRY(pd_find_waiter(&delays->waiters, occurrence.stack, &waiter));
    delays->times++;
    delays->with_stack += occurrence.subject != 0;
    delays->with_program += waiter.is_of_program;
    delays->python_lock_ns += blocked->is_in_python_lock ? blocked->selected_ns : 0;
    if (blocked->delay == PD_DELAY_KERNEL && !delays->has_unnamed_sleep)
        delays->has_unnamed_sleep = !shows_kernel_callers(delays->graph.snapshot, blocked->stack);
    return pd_tally(&delays->tallies, &occurrence);
}

static bool is_idle_call(const struct pd_delays *delays, const struct pd_syscall *call)
{
    if (!delays->graph.threads.count)
        return pd_matches_any(waiting_calls, call->name);
    uint64_t start = call->span.time_ns;
    const struct pd_blocked_time *blocked =
        pd_blocked_during(&delays->graph, call->span.task, start, start + call->span.period);
    return blocked && blocked->delay == PD_DELAY_IDLE;
}

static perfdata_error *take_call(void *context, const struct pd_syscall *call)
{
    struct pd_delays *delays = context;
    struct pd_occurrence occurrence = {
        .delay = is_idle_call(delays, call) ? PD_DELAY_IDLE_SYSCALL : PD_DELAY_SYSCALL,
        .task = call->span.task,
        .stack = call->span.stack,
        .elapsed_ns = call->elapsed_ns,
        .duration_ns = call->span.period,
        .is_untimed = !call->has_duration,
    };
    TRY(pd_strings_add(&delays->tallies.texts, call->name, &occurrence.subject));
    TRY(pd_strings_add(&delays->tallies.texts, call->error, &occurrence.error));
    return pd_tally(&delays->tallies, &occurrence);
}

perfdata_error *pd_find_delays(struct pd_delays *delays)
{
    perfdata_selection *selection = delays->selection;
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection, .source = PD_SCAN_INTERVALS};
    TRY(pd_selection_load(selection));
    delays->tallies.snapshot = selection->snapshot;
    delays->waiters.profile = selection->profile;
    TRY(pd_wait_graph_build(&delays->graph, selection->snapshot, selection->stop));
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (interval, &scan.samples)
            TRY(take_interval(delays, scan.origin, interval));
    } while (scan.origin);
    VEC_FOREACH (times, &delays->graph.threads)
        VEC_FOREACH (blocked, times)
            if (blocked->selected_ns)
                TRY(take_blocked(delays, blocked));
    TRY(pd_visit_syscalls(selection, take_call, delays));
    return tallies_sort(&delays->tallies);
}

void pd_delays_free(struct pd_delays *delays)
{
    pd_wait_graph_free(&delays->graph);
    tallies_free(&delays->tallies);
    pd_waiters_free(&delays->waiters);
    pd_map_free(&delays->paths);
}
