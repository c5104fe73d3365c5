#include "export/markers.h"

#include "analysis/syscalls.h"
#include "base/sort.h"
#include "export/trace_text.h"

#include <stdio.h>

struct finder {
    perfdata_selection *selection;
    pd_groups *threads;
    struct pd_markers *markers;
    struct pd_map places; /* of threads, from 1 */
    struct pd_trace_texts texts;
};

static void free_finder(struct finder *finder)
{
    pd_map_free(&finder->places);
    pd_trace_texts_close(&finder->texts);
}

static perfdata_error *add(struct finder *finder, uint32_t task_number, struct pd_marker marker)
{
    const struct pd_task *task = &finder->selection->snapshot->tasks.items[task_number];
    if (!pd_map_get(&finder->places, task->thread)) {
        TRY(VEC_PUSH(finder->threads, (struct pd_group){.task = task}));
        TRY(pd_map_add(&finder->places, task->thread, finder->threads->count));
    }
    TRY(VEC_EXTEND(&finder->markers->by_thread, finder->threads->count));
    TRY(pd_strings_intern_valid(&finder->markers->texts, &marker.name));
    TRY(pd_strings_intern_valid(&finder->markers->texts, &marker.detail));
    return VEC_PUSH(
        &finder->markers->by_thread.items[pd_map_get(&finder->places, task->thread) - 1], marker);
}

static perfdata_error *add_wait(struct finder *finder, const struct pd_scan *scan,
                                const struct pd_sample *interval)
{
    const struct pd_snapshot *snapshot = finder->selection->snapshot;
    const struct pd_wait *wait = &interval->wait;
    const struct pd_task *waker = &snapshot->tasks.items[wait->waker_task];
    enum pd_waker kind =
        pd_waker_kind(&snapshot->recording.profile, wait->waker, wait->waker_stack);
    char detail[128] = "";
    if (kind == PD_WAKER_THREAD)
        snprintf(detail, sizeof detail, "woken by %.64s %lld", waker->comm ?: "thread",
                 pd_known_or_minus_one(waker->tid));
    else if (wait->is_unfinished && !kind)
        snprintf(detail, sizeof detail, "still waiting when the recording ended");
    else if (kind)
        snprintf(detail, sizeof detail, "woken by %s",
                 kind == PD_WAKER_TIMER ? "a timer" : "an interrupt");
    bool is_disk = wait->sleep == PD_SLEEP_UNINTERRUPTIBLE &&
                   pd_awaited(finder->selection->profile, interval->stack) == PD_AWAITS_DISK;
    struct pd_marker blocked = {.elapsed_ns = pd_elapsed(scan->origin, interval->time_ns),
                                .length_ns = interval->period - wait->runnable_ns,
                                .name = is_disk ? "Blocked on disk" : "Blocked",
                                .detail = detail,
                                .stack = interval->stack};
    struct pd_marker runnable = {.elapsed_ns = blocked.elapsed_ns + blocked.length_ns,
                                 .length_ns = wait->runnable_ns,
                                 .name = "Runnable",
                                 .detail = wait->sleep == PD_SLEEP_PREEMPTED ? "preempted" : detail,
                                 .stack = interval->stack};
    if (blocked.length_ns)
        TRY(add(finder, interval->task, blocked));
    return runnable.length_ns ? add(finder, interval->task, runnable) : NULL;
}

/* A sample of the selection's own event needs a marker only for its fields. */
static perfdata_error *add_event(struct finder *finder, const struct pd_scan *scan,
                                 const struct pd_sample *sample)
{
    const struct pd_selected_event *event =
        &finder->selection->choice.events.items[sample->event - 1];
    struct pd_marker marker = {.elapsed_ns = pd_elapsed(scan->origin, sample->time_ns),
                               .name = event->name,
                               .stack = sample->stack,
                               .kind = PD_MARKER_EVENT};
    char period[32];
    TRY(pd_trace_text_of(&finder->texts, scan, sample, &marker.detail));
    if (*marker.detail)
        return add(finder, sample->task, marker);
    snprintf(period, sizeof period, "%llu", (unsigned long long)sample->period);
    marker.detail = period;
    return event->chosen ? NULL : add(finder, sample->task, marker);
}

static perfdata_error *add_syscall(void *finder, const struct pd_syscall *call)
{
    char detail[64] = "";
    if (call->error)
        snprintf(detail, sizeof detail, "= %s", call->error);
    else if (call->result.type)
        snprintf(detail, sizeof detail, "= %lld", (long long)call->result.integer);
    return add(finder, call->stretch.task,
               (struct pd_marker){.elapsed_ns = call->elapsed_ns,
                                  .length_ns = call->stretch.period,
                                  .name = call->name,
                                  .detail = detail,
                                  .stack = call->stretch.stack,
                                  .kind = PD_MARKER_SYSCALL});
}

static perfdata_error *add_spans(struct finder *finder)
{
    perfdata_selection *selection = finder->selection;
    AUTO_VEC pd_kept_spans spans = {0};
    TRY(pd_select_spans(selection, &selection->filter, &spans));
    VEC_FOREACH (kept, &spans)
        TRY(add(finder, selection->snapshot->lives.items[kept->life].task,
                (struct pd_marker){.elapsed_ns = kept->elapsed_ns,
                                   .length_ns = kept->span.end - kept->span.start,
                                   .name = pd_strings_get(&selection->spans.names, kept->span.name),
                                   .detail = "",
                                   .kind = PD_MARKER_SPAN}));
    return NULL;
}

static perfdata_error *add_all(struct finder *finder, enum pd_scan_source source)
{
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = finder->selection, .source = source};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            TRY((source == PD_SCAN_INTERVALS ? add_wait : add_event)(finder, &scan, sample));
    } while (scan.origin);
    return NULL;
}

perfdata_error *pd_find_markers(perfdata_selection *selection, pd_groups *threads,
                                struct pd_markers *markers)
{
    AUTO(free_finder)
    struct finder finder = {.selection = selection, .threads = threads, .markers = markers};
    for (size_t i = 0; i < threads->count; i++)
        TRY(pd_map_add(&finder.places, threads->items[i].task->thread, i + 1));
    TRY(VEC_EXTEND(&markers->by_thread, threads->count));
    TRY(pd_trace_texts_open(&finder.texts, selection->db));
    TRY(add_all(&finder, PD_SCAN_INTERVALS));
    TRY(add_all(&finder, PD_SCAN_SAMPLES));
    TRY(pd_visit_syscalls(selection, add_syscall, &finder));
    TRY(add_spans(&finder));
    VEC_FOREACH (list, &markers->by_thread)
        TRY(VEC_SORT(list));
    return NULL;
}

void pd_markers_free(struct pd_markers *markers)
{
    VEC_FOREACH (list, &markers->by_thread)
        VEC_FREE(list);
    VEC_FREE(&markers->by_thread);
    pd_strings_free(&markers->texts);
}
