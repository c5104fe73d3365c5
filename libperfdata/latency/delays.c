#include "latency/delays.h"

#include "analysis/syscalls.h"
#include "base/sort.h"

static perfdata_error *add_share(struct pd_tally *tally, uint64_t key, uint64_t thread,
                                 uint64_t amount, const struct pd_occurrence *occurrence)
{
    if (!pd_map_get(&tally->share_numbers, key)) {
        TRY(VEC_PUSH(&tally->shares, (struct pd_tally_share){.longest = *occurrence}));
        TRY(pd_map_add(&tally->share_numbers, key, tally->shares.count));
    }
    struct pd_tally_share *share = &tally->shares.items[pd_map_get(&tally->share_numbers, key) - 1];
    share->amount += amount;
    if (occurrence->duration_ns > share->longest.duration_ns)
        share->longest = *occurrence;
    if (!occurrence->blocked || !tally->comm)
        return NULL;
    TRY(VEC_PUSH(&share->times, occurrence->blocked));
    return pd_map_set(&share->holders, thread, true);
}

static perfdata_error *add(struct pd_tallies *tallies, struct pd_tally *tally,
                           const struct pd_occurrence *occurrence)
{
    const struct pd_snapshot *snapshot = tallies->snapshot;
    if (!tally->count++ || occurrence->duration_ns > tally->worst.duration_ns)
        tally->worst = *occurrence;
    tally->total_ns += occurrence->duration_ns;
    tally->unfinished += occurrence->is_unfinished;
    TRY(pd_map_set(&tally->threads, snapshot->tasks.items[occurrence->task].thread, true));
    TRY(pd_map_set(&tally->processes, snapshot->tasks.items[occurrence->task].process, true));
    if (!occurrence->is_untimed)
        TRY(VEC_PUSH(&tally->durations, occurrence->duration_ns));
    if (occurrence->error)
        return add_share(tally, occurrence->error, 0, 1, occurrence);
    const struct pd_blocked_time *root = occurrence->blocked ? occurrence->blocked->root : NULL;
    if (!root || !root->waker)
        return NULL;
    const struct pd_task *holder =
        &snapshot->tasks.items[root->waker == PD_WAKER_THREAD ? root->waker_task : 0];
    uint32_t name = 0;
    if (root->is_ended_by_exit)
        TRY(pd_strings_add(&tallies->texts, holder->comm, &name));
    return add_share(tally,
                     name ? (uint64_t)name * PD_WAKER_KINDS
                          : (uint64_t)holder->thread * PD_WAKER_KINDS + root->waker,
                     holder->thread, occurrence->duration_ns, occurrence);
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_occurrences(const void *first, const void *second)
{
    const struct pd_occurrence *a = first, *b = second;
    return descending(a->duration_ns, b->duration_ns) ?: descending(b->elapsed_ns, a->elapsed_ns) ?: descending(b->task, a->task);
}

static void keep_longest(struct pd_tallies *tallies)
{
    if (tallies->longest.count)
        qsort(tallies->longest.items, tallies->longest.count, sizeof(struct pd_occurrence),
              compare_occurrences);
    tallies->longest.count = MIN(tallies->longest.count, tallies->worst_wanted);
}

static const char *comm_of(const struct pd_tallies *tallies, const struct pd_occurrence *occurrence)
{
    return tallies->snapshot->tasks.items[occurrence->task].comm ?: "[unknown]";
}

perfdata_error *pd_tally(struct pd_tallies *tallies, const struct pd_occurrence *occurrence)
{
    enum { SPARE_ROOM = 256 };
    const char *comm = comm_of(tallies, occurrence);
    struct pd_map *numbers = &tallies->numbers[occurrence->delay];
    __auto_type rows = &tallies->rows[occurrence->delay];
    uint32_t name;
    TRY(pd_strings_add(&tallies->texts, comm, &name));
    uint64_t key = (uint64_t)name << 32 | occurrence->subject;
    if (!pd_map_get(numbers, key)) {
        TRY(VEC_PUSH(rows, (struct pd_tally){.comm = comm}));
        TRY(pd_map_add(numbers, key, rows->count));
    }
    if (tallies->worst_wanted && occurrence->delay <= PD_DELAY_RUN_QUEUE)
        TRY(VEC_PUSH(&tallies->longest, *occurrence));
    if (tallies->longest.count / 2 > MAX(tallies->worst_wanted, SPARE_ROOM))
        keep_longest(tallies);
    TRY(add(tallies, &rows->items[pd_map_get(numbers, key) - 1], occurrence));
    return add(tallies, &tallies->totals[occurrence->delay], occurrence);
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
    keep_longest(tallies);
    VEC_FOREACH (occurrence, &tallies->longest) {
        TRY(VEC_PUSH(&tallies->worst, (struct pd_tally){.comm = comm_of(tallies, occurrence)}));
        TRY(add(tallies, VEC_LAST(&tallies->worst), occurrence));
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
    VEC_FOREACH (share, &tally->shares) {
        pd_map_free(&share->holders);
        VEC_FREE(&share->times);
    }
    VEC_FREE(&tally->shares);
    pd_map_free(&tally->processes);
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
    VEC_FOREACH (row, &tallies->worst)
        free_tally(row);
    VEC_FREE(&tallies->worst);
    VEC_FREE(&tallies->longest);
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
        TRY(pd_waiter_path(&delays->waiters, stack, 0, &text));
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
    delays->without_wakeup +=
        blocked_ns && !interval->wait.is_divided &&
        !(blocked && (blocked->waker == PD_WAKER_THREAD || blocked->signs & PD_WAITS_IN_SLEEP));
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
    delays->python_lock_ns += blocked->signs & PD_WAITS_IN_PYTHON_LOCK ? blocked->selected_ns : 0;
    if (blocked->delay == PD_DELAY_KERNEL && !delays->has_unnamed_sleep)
        delays->has_unnamed_sleep = !shows_kernel_callers(delays->graph.snapshot, blocked->stack);
    return pd_tally(&delays->tallies, &occurrence);
}

static bool is_idle_call(const struct pd_delays *delays, const struct pd_syscall *call)
{
    if (!delays->graph.threads.count)
        return pd_matches_any(waiting_calls, call->name);
    uint64_t start = call->stretch.time_ns;
    const struct pd_blocked_time *blocked =
        pd_blocked_during(&delays->graph, call->stretch.task, start, start + call->stretch.period);
    return blocked && blocked->delay == PD_DELAY_IDLE;
}

static perfdata_error *take_call(void *context, const struct pd_syscall *call)
{
    struct pd_delays *delays = context;
    struct pd_occurrence occurrence = {
        .delay = is_idle_call(delays, call) ? PD_DELAY_IDLE_SYSCALL : PD_DELAY_SYSCALL,
        .task = call->stretch.task,
        .stack = call->stretch.stack,
        .elapsed_ns = call->elapsed_ns,
        .duration_ns = call->stretch.period,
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
    delays->tallies.worst_wanted = delays->worst;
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
    TRY(tallies_sort(&delays->tallies));
    return pd_find_holders_work(delays);
}

void pd_delays_free(struct pd_delays *delays)
{
    pd_wait_graph_free(&delays->graph);
    tallies_free(&delays->tallies);
    pd_waiters_free(&delays->waiters);
    pd_map_free(&delays->paths);
}
