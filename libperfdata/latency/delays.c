#include "latency/delays.h"

#include "analysis/syscalls.h"
#include "model/pattern.h"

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

/* Counts its time in the run queue, and marks the rest in its stall. */
static perfdata_error *take_interval(struct pd_delays *delays,
                                     const struct pd_sample_origin *origin,
                                     const struct pd_sample *interval)
{
    uint64_t runnable_ns = pd_runnable_ns(interval), blocked_ns = interval->period - runnable_ns;
    struct pd_stall *stall = pd_stall_at(&delays->book, interval->task, interval->time_ns);
    if (stall)
        stall->selected_ns += blocked_ns;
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

static perfdata_error *take_stall(struct pd_delays *delays, const struct pd_stall *stall)
{
    const perfdata_selection *selection = delays->selection;
    struct pd_sample_origin origin = pd_selection_origin(selection);
    struct pd_occurrence occurrence = {
        .delay = stall->delay,
        .task = stall->task,
        .stack = pd_selected_stack(selection, stall->stack),
        .elapsed_ns = MAX(pd_elapsed(&origin, (int64_t)stall->start), selection->filter.from_ns),
        .duration_ns = stall->selected_ns,
        .is_unfinished = stall->is_unfinished,
        .stall = stall,
    };
    struct pd_waiter waiter;
    TRY(pd_delay_path(delays, occurrence.stack, &occurrence.subject));
    TRY(pd_find_waiter(&delays->waiters, occurrence.stack, &waiter));
    delays->stalls++;
    delays->with_stack += occurrence.subject != 0;
    delays->with_program += waiter.is_of_program;
    delays->python_lock_ns += stall->is_in_python_lock ? stall->selected_ns : 0;
    if (stall->delay == PD_DELAY_KERNEL && !delays->has_unnamed_sleep)
        delays->has_unnamed_sleep = !shows_kernel_callers(delays->book.snapshot, stall->stack);
    return pd_tally(&delays->tallies, &occurrence);
}

static bool is_idle_call(const struct pd_delays *delays, const struct pd_syscall *call)
{
    if (!delays->book.threads.count)
        return pd_matches_any(waiting_calls, call->name);
    uint64_t start = call->span.time_ns;
    const struct pd_stall *stall =
        pd_stall_during(&delays->book, call->span.task, start, start + call->span.period);
    return stall && stall->delay == PD_DELAY_IDLE;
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
    TRY(pd_stall_book_build(&delays->book, selection->snapshot, selection->stop));
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (interval, &scan.samples)
            TRY(take_interval(delays, scan.origin, interval));
    } while (scan.origin);
    VEC_FOREACH (stalls, &delays->book.threads)
        VEC_FOREACH (stall, stalls)
            if (stall->selected_ns)
                TRY(take_stall(delays, stall));
    TRY(pd_visit_syscalls(selection, take_call, delays));
    return pd_tallies_sort(&delays->tallies);
}

void pd_delays_free(struct pd_delays *delays)
{
    pd_stall_book_free(&delays->book);
    pd_tallies_free(&delays->tallies);
    pd_waiters_free(&delays->waiters);
    pd_map_free(&delays->paths);
}
