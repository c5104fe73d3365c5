/* The rows of perfdata_latency(), and advice on what the recording cannot tell. */
#include "base/numbers.h"
#include "latency/delays.h"
#include "store/read/rows.h"

#include <inttypes.h>
#include <perfdata/latency.h>
#include <stdio.h>

static const struct pd_event *find_event(const struct pd_recording *recording, const char *prefix)
{
    VEC_FOREACH (event, &recording->events)
        if (pd_starts_with(event->name, prefix))
            return event;
    return NULL;
}

/* Context switches were asked for, and yet there is no interval. */
static const char *why_no_waits(const struct pd_event *switches)
{
    return switches->cost.samples ? "no wait was recorded whole; `perfdata info` says why"
                                  : "the recording has no context switches: each thread ran or "
                                    "waited throughout, and a wait that began earlier is not seen";
}

static perfdata_error *advise_on_events(const struct pd_delays *delays, perfdata_rows *rows)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const struct pd_recording *recording = &delays->selection->snapshot->recording;
    const struct pd_event *switches = find_event(recording, "sched:sched_switch");
    bool has_waits = delays->selection->snapshot->intervals.blocks.count;
    bool has_calls = find_event(recording, "raw_syscalls:") || find_event(recording, "syscalls:");
    const char *const lacks[] = {
        has_waits || switches ? NULL : "context switches",
        find_event(recording, "sched:sched_wak") ? NULL : "wake-ups",
        delays->with_stack || !delays->times ? NULL : "stacks of waits",
    };
    const char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(lacks); i++)
        if (lacks[i])
            TRY_ALLOC(list = pd_arena_printf(&arena, "%s%sno %s", list ?: "", list ? ", " : "",
                                             lacks[i]));
    if (list)
        TRY_ALLOC(
            list = pd_arena_printf(&arena, "the recording has %s; " PD_HOW_TO_RECORD_WAITS, list));
    if (!has_waits && !has_calls)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s", switches ? why_no_waits(switches) : list);
    if (!has_waits && switches)
        TRY(pd_rows_warn(rows, why_no_waits(switches)));
    if (list)
        TRY(pd_rows_warn(rows, list));
    return has_calls && delays->selection->filter.where
               ? pd_rows_warn(rows, "--where does not apply to system calls")
               : NULL;
}

static perfdata_error *advise_on_wakeups(const struct pd_delays *delays, perfdata_rows *rows)
{
    enum { WORTH_A_WORD = 10 }; /* one in so many */
    char text[256];
    if (!find_event(&delays->selection->snapshot->recording, "sched:sched_wak") ||
        delays->without_wakeup <= delays->blocked / WORTH_A_WORD)
        return NULL;
    snprintf(text, sizeof text,
             "%" PRIu64 " of %" PRIu64 " waits have no recorded wake-up, so no holder, and their "
             "time in the run queue counts as blocked; record with -a to get every wake-up",
             delays->without_wakeup, delays->blocked);
    return pd_rows_warn(rows, text);
}

static bool has_function(const struct pd_profile *profile, const char *name)
{
    VEC_FOREACH (function, &profile->functions)
        if (pd_same_text(function->name, name))
            return true;
    return false;
}

static perfdata_error *advise_on_names(const struct pd_delays *delays, perfdata_rows *rows)
{
    char text[256];
    if (delays->with_program < delays->with_stack / 2)
        TRY(pd_rows_warn(rows, "most stacks end before a named function of the program, so a lock "
                               "can look like idle time; record with `perfdata record --for "
                               "latency`, and install the program's debug symbols"));
    if (delays->has_unnamed_sleep)
        TRY(pd_rows_warn(rows, "the kernel's functions are missing from the stacks, so a wait in "
                               "the kernel can be for a disk or a lock; record as root, with -g"));
    snprintf(text, sizeof text,
             "%s of waits are in Python's locks, which its queues and events use too, and are not "
             "counted as locks; run Python 3.12 or later with -X perf to tell them apart",
             pd_amount("nanoseconds", (double)delays->python_lock_ns).text);
    if (delays->python_lock_ns)
        TRY(pd_rows_warn(rows, text));
    return has_function(&delays->selection->snapshot->recording.profile, "runtime.notesleep")
               ? pd_rows_warn(rows, "Go parks a goroutine without the kernel, so its waits for "
                                    "locks and channels are not seen; Go's block and mutex "
                                    "profiles have them")
               : NULL;
}

/* Adds warnings to the rows. Fails if the recording has nothing to report on. */
static perfdata_error *pd_advise(const struct pd_delays *delays, perfdata_rows *rows)
{
    TRY(advise_on_events(delays, rows));
    TRY(advise_on_wakeups(delays, rows));
    return advise_on_names(delays, rows);
}

static const char *const kinds[] = {
    [PD_DELAY_LOCK] = "lock",           [PD_DELAY_DISK] = "disk",
    [PD_DELAY_KERNEL] = "kernel",       [PD_DELAY_THREAD] = "thread",
    [PD_DELAY_RUN_QUEUE] = "run-queue", [PD_DELAY_SYSCALL] = "syscall",
    [PD_DELAY_IDLE] = "idle",           [PD_DELAY_IDLE_SYSCALL] = "idle-syscall",
};

struct row {
    struct pd_value kind, rank, comm, threads, count, total_ns, p50_ns, p90_ns, p99_ns, max_ns;
    struct pd_value worst_at_ns, worst_pid, worst_tid, function, stack, syscall, failed, errors;
    struct pd_value holder_comm, holder_pid, holder_tid, holder_percent, holder_hops, holder_state;
    struct pd_value holder_stack, unfinished, processes, holder_threads, holder_running,
        holder_running_percent, wait_kind;
};

static const char *const columns[PD_VALUES_IN(struct row)] = {
    "kind",        "rank",           "comm",           "threads",        "count",
    "total_ns",    "p50_ns",         "p90_ns",         "p99_ns",         "max_ns",
    "worst_at_ns", "worst_pid",      "worst_tid",      "function",       "stack",
    "syscall",     "failed",         "errors",         "holder_comm",    "holder_pid",
    "holder_tid",  "holder_percent", "holder_hops",    "holder_state",   "holder_stack",
    "unfinished",  "processes",      "holder_threads", "holder_running", "holder_running_percent",
    "wait_kind",
};

static perfdata_error *path_of(struct pd_delays *delays, uint32_t stack, struct pd_value *path)
{
    uint32_t number;
    TRY(pd_delay_path(delays, stack, &number));
    *path = pd_string(pd_strings_get(&delays->tallies.texts, number));
    return NULL;
}

static perfdata_error *describe_place(struct pd_delays *delays, uint32_t stack, struct row *row)
{
    const struct pd_profile *profile = delays->selection->profile;
    struct pd_waiter waiter;
    TRY(path_of(delays, stack, &row->stack));
    TRY(pd_find_waiter(&delays->waiters, stack, &waiter));
    uint32_t function = profile->locations.items[waiter.location].function;
    row->function = pd_string(row->stack.type ? profile->functions.items[function].name : NULL);
    return NULL;
}

/* A holder that ran is shown with the stack that ended the wait. */
static perfdata_error *describe_holder(struct pd_delays *delays, const struct pd_tally *tally,
                                       struct row *row)
{
    const struct pd_blocked_time *blocked = tally->shares.items[0].longest.blocked,
                                 *root = blocked->root;
    const struct pd_task *holder = &delays->selection->snapshot->tasks.items[root->waker_task];
    row->holder_percent =
        pd_real(100 * (double)tally->shares.items[0].amount / (double)tally->total_ns);
    row->holder_hops = pd_integer(blocked->hops);
    if (root->waker != PD_WAKER_THREAD) {
        row->holder_comm = pd_string(root->waker == PD_WAKER_TIMER ? "[timer]" : "[interrupt]");
        return NULL;
    }
    const struct pd_blocked_time *own = pd_holders_wait(&delays->graph, blocked);
    row->holder_comm = pd_string(holder->comm ?: "[unknown]");
    row->holder_pid = pd_if_known(holder->pid);
    row->holder_tid = pd_if_known(holder->tid);
    row->holder_threads = pd_integer(tally->shares.items[0].holders.count);
    row->holder_running = pd_string(pd_strings_get(&delays->tallies.texts, tally->running));
    if (tally->running)
        row->holder_running_percent = pd_real(tally->running_percent);
    bool is_blocked = own && own->start;
    row->holder_state = pd_string(is_blocked ? "blocked" : own ? NULL : "busy");
    return path_of(
        delays, pd_selected_stack(delays->selection, is_blocked ? own->stack : root->waker_stack),
        &row->holder_stack);
}

static perfdata_error *describe_errors(const struct pd_delays *delays, const struct pd_tally *tally,
                                       struct pd_arena *arena, struct row *row)
{
    enum { MOST_ERRORS = 20 };
    const char *errors = NULL;
    uint64_t failed = 0;
    VEC_FOREACH (share, &tally->shares) {
        failed += share->amount;
        if (share - tally->shares.items < MOST_ERRORS)
            TRY_ALLOC(errors = pd_arena_printf(
                          arena, "%s%s%s %llu", errors ?: "", errors ? ", " : "",
                          pd_strings_get(&delays->tallies.texts, share->longest.error),
                          (unsigned long long)share->amount));
    }
    row->failed = pd_integer(failed);
    row->errors = pd_string(errors);
    return NULL;
}

static perfdata_error *add_row(struct pd_delays *delays, const struct pd_tally *tally, size_t rank,
                               bool is_single, perfdata_rows *rows)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const struct pd_occurrence *worst = &tally->worst;
    const struct pd_task *task = &delays->selection->snapshot->tasks.items[worst->task];
    bool is_call = worst->delay == PD_DELAY_SYSCALL || worst->delay == PD_DELAY_IDLE_SYSCALL;
    struct row row = {
        .kind = pd_string(is_single ? "worst" : kinds[worst->delay]),
        .wait_kind = pd_string(is_single ? kinds[worst->delay] : NULL),
        .processes = pd_integer(tally->processes.count),
        .rank = pd_integer(rank),
        .comm = pd_string(tally->comm),
        .threads = pd_integer(tally->threads.count),
        .count = pd_integer(tally->count),
        .total_ns = pd_integer(tally->total_ns),
        .p50_ns = pd_tally_percentile(tally, 50),
        .p90_ns = pd_tally_percentile(tally, 90),
        .p99_ns = pd_tally_percentile(tally, 99),
        .max_ns = pd_tally_percentile(tally, 100),
        .worst_at_ns = pd_integer(worst->elapsed_ns),
        .worst_pid = pd_if_known(task->pid),
        .worst_tid = pd_if_known(task->tid),
        .unfinished = PD_INTEGER_IF(!is_call, tally->unfinished),
    };
    if (rank)
        TRY(describe_place(delays, worst->stack, &row));
    if (is_call)
        TRY(describe_errors(delays, tally, &arena, &row));
    if (is_call && rank)
        row.syscall = pd_string(pd_strings_get(&delays->tallies.texts, worst->subject));
    else if (!is_call && rank && tally->shares.count)
        TRY(describe_holder(delays, tally, &row));
    return pd_rows_add(rows, (const struct pd_value *)&row);
}

static perfdata_error *add_rows(struct pd_delays *delays, size_t limit, perfdata_rows *rows)
{
    TRY(pd_advise(delays, rows));
    for (int delay = 0; delay < PD_DELAY_KINDS; delay++) {
        size_t count = MIN(delays->tallies.rows[delay].count, limit ?: SIZE_MAX);
        if (count)
            TRY(add_row(delays, &delays->tallies.totals[delay], 0, false, rows));
        for (size_t i = 0; i < count; i++)
            TRY(add_row(delays, &delays->tallies.rows[delay].items[i], i + 1, false, rows));
    }
    for (size_t i = 0; i < delays->tallies.worst.count; i++)
        TRY(add_row(delays, &delays->tallies.worst.items[i], i + 1, true, rows));
    return NULL;
}

perfdata_error *perfdata_latency(perfdata_selection *selection,
                                 const struct perfdata_latency_options *given,
                                 perfdata_rows **result)
{
    AUTO(pd_delays_free) struct pd_delays delays = {.selection = selection};
    struct perfdata_latency_options options;
    perfdata_rows *rows = NULL;
    TRY(pd_copy_options(&options, sizeof options, given));
    if (selection->recordings.count > 1)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "latency follows threads through one recording, and cannot add several up");
    TRY(pd_refuse_keys(&selection->filter, "latency"));
    TRY(pd_require_samples(selection, "latency"));
    delays.worst = options.worst;
    TRY(pd_find_delays(&delays));
    TRY(pd_rows_new(selection->db, columns, COUNT_OF(columns), &rows));
    perfdata_error *error = add_rows(&delays, options.limit, rows);
    if (error)
        perfdata_rows_free(rows);
    else
        *result = rows;
    return error;
}
