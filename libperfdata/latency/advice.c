#include "latency/advice.h"

#include "base/figures.h"
#include "store/rows.h"

#include <inttypes.h>
#include <stdio.h>

#define RECORD_LINE                                                                                \
    "perf record -g -e sched:sched_switch -e sched:sched_waking -e raw_syscalls:sys_enter -e "     \
    "raw_syscalls:sys_exit --switch-events"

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
        has_calls ? NULL : "system calls",
        delays->with_stack || !delays->stalls ? NULL : "stacks of waits",
    };
    const char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(lacks); i++)
        if (lacks[i])
            TRY_ALLOC(list = pd_arena_printf(&arena, "%s%sno %s", list ?: "", list ? ", " : "",
                                             lacks[i]));
    if (list)
        TRY_ALLOC(list = pd_arena_printf(&arena, "the recording has %s; record with: " RECORD_LINE,
                                         list));
    if (!has_waits && !has_calls)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s", switches ? why_no_waits(switches) : list);
    if (!has_waits && switches)
        TRY(pd_rows_warn(rows, why_no_waits(switches)));
    if (list)
        TRY(pd_rows_warn(rows, list));
    return has_calls && delays->selection->filter.where
               ? pd_rows_warn(rows, "the SQL condition is not tried on system calls")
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
        TRY(pd_rows_warn(rows,
                         "most stacks end before a named function of the program, so a lock "
                         "can look like idle time; record with --call-graph dwarf in place of -g"));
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

perfdata_error *pd_advise(const struct pd_delays *delays, perfdata_rows *rows)
{
    TRY(advise_on_events(delays, rows));
    TRY(advise_on_wakeups(delays, rows));
    return advise_on_names(delays, rows);
}
