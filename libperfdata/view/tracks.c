#include "view/tracks.h"

#include "analysis/syscalls.h"
#include "base/sort.h"
#include "export/flame.h"

#include <inttypes.h>

static perfdata_error *number_threads(struct pd_tracks *tracks, const struct pd_snapshot *snapshot)
{
    AUTO(pd_map_free) struct pd_map numbers = {0};
    TRY_ALLOC(tracks->of_task = calloc(snapshot->tasks.count, sizeof *tracks->of_task));
    VEC_FOREACH (task, &snapshot->tasks) {
        if (!pd_map_get(&numbers, task->thread)) {
            TRY(VEC_PUSH(&tracks->list, (struct pd_track){.first = UINT64_MAX}));
            TRY(pd_map_add(&numbers, task->thread, tracks->list.count));
        }
        uint32_t number = pd_map_get(&numbers, task->thread) - 1;
        tracks->of_task[task - snapshot->tasks.items] = number;
        tracks->list.items[number].task = task;
    }
    return NULL;
}

/* The track of a task that was seen in this time. */
static struct pd_track *meet(struct pd_tracks *tracks, uint32_t task, uint64_t time,
                             uint64_t length)
{
    struct pd_track *track = &tracks->list.items[tracks->of_task[task]];
    track->first = MIN(track->first, time);
    track->last = MAX(track->last, time + length);
    return track;
}

/* What is left of a span after the recording's first sample. Times are far from overflowing. */
static uint64_t length_within(const struct pd_sample_origin *origin, const struct pd_sample *span)
{
    uint64_t early = (uint64_t)MAX(origin->start_ns, span->time_ns) - span->time_ns;
    return MIN(span->period - MIN(early, span->period), BIT(62));
}

/* By frame. The caller frees the array. */
static perfdata_error *find_kinds(const struct pd_profile *profile, uint8_t **kinds)
{
    TRY_ALLOC(*kinds = malloc(profile->frames.count));
    for (size_t i = 0; i < profile->frames.count; i++) {
        uint32_t function =
            profile->locations.items[profile->frames.items[i].first_location].function;
        (*kinds)[i] = pd_flame_kind_of(pd_function_object(profile, function),
                                       profile->functions.items[function].name);
    }
    return NULL;
}

static perfdata_error *add_tick(struct pd_tracks *tracks, const struct pd_scan *scan,
                                const struct pd_sample *sample, enum pd_flame_kind kind)
{
    struct pd_tick tick = {
        .time = pd_elapsed(scan->origin, sample->time_ns),
        .period = scan->in_intervals ? length_within(scan->origin, sample) : sample->period,
        .stack = sample->stack,
        .kind = scan->in_intervals && !scan->selection->choice.is_wall ? PD_FLAME_BLOCKED : kind,
        .lasts = scan->in_intervals,
    };
    struct pd_track *track = meet(tracks, sample->task, tick.time, tick.lasts ? tick.period : 0);
    pd_cost_add(&track->cost, pd_sample_cost(sample));
    return VEC_PUSH(&track->ticks, tick);
}

static perfdata_error *add_ticks(struct pd_tracks *tracks, perfdata_selection *selection)
{
    const struct pd_stack *stacks = selection->profile->stacks.items;
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    AUTO_FREE uint8_t *kinds = NULL;
    TRY(find_kinds(selection->profile, &kinds));
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            if (sample->time_ns != PD_UNKNOWN)
                TRY(add_tick(tracks, &scan, sample, kinds[stacks[sample->stack].frame]));
    } while (scan.origin);
    return NULL;
}

static perfdata_error *add_pause(struct pd_tracks *tracks, const struct pd_sample_origin *origin,
                                 const struct pd_sample *interval)
{
    struct pd_track_interval pause = {.time = pd_elapsed(origin, interval->time_ns),
                                      .length = length_within(origin, interval),
                                      .wait = interval->wait,
                                      .stack = interval->stack};
    pause.wait.runnable_ns = MIN(pd_runnable_ns(interval), pause.length);
    struct pd_track *track = meet(tracks, interval->task, pause.time, pause.length);
    return VEC_PUSH(&track->pauses, pause);
}

static perfdata_error *add_pauses(struct pd_tracks *tracks, const perfdata_selection *selection)
{
    AUTO_VEC pd_sample_list intervals = {0};
    VEC_FOREACH (block, &selection->snapshot->intervals.blocks) {
        TRY(pd_stop_check(selection->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(selection->snapshot), &intervals));
        VEC_FOREACH (interval, &intervals)
            if (interval->time_ns != PD_UNKNOWN)
                TRY(add_pause(tracks, &block->origin, interval));
    }
    return NULL;
}

/* A timer or a counter marks nothing, and nor does what a track shows as a pause or a call. */
static bool is_marker(const struct pd_tracks *tracks, const struct pd_snapshot *snapshot,
                      const struct pd_event *event)
{
    const char *name = event->name;
    bool is_pause =
        pd_starts_with(name, "sched:sched_switch") || pd_starts_with(name, "sched:sched_wak");
    bool is_call = pd_starts_with(name, "raw_syscalls:") || pd_starts_with(name, "syscalls:");
    return !event->is_time && !pd_integer_of(event->frequency) &&
           !(is_pause && snapshot->intervals.blocks.count) && !(is_call && tracks->has_calls);
}

/* Any sample shows that its thread was there. */
static perfdata_error *add_event(struct pd_tracks *tracks, const struct pd_scan *scan,
                                 const struct pd_sample *sample)
{
    const struct pd_event *event =
        &scan->selection->snapshot->recording.events.items[sample->event - 1];
    struct pd_mark mark = {.time = pd_elapsed(scan->origin, sample->time_ns),
                           .name = event->name,
                           .sample_id = scan->origin->id_base + sample->number,
                           .event = sample->event};
    struct pd_track *track = meet(tracks, sample->task, mark.time, 0);
    return is_marker(tracks, scan->selection->snapshot, event) ? VEC_PUSH(&track->marks, mark)
                                                               : NULL;
}

static perfdata_error *add_events(struct pd_tracks *tracks, perfdata_selection *selection)
{
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection, .source = PD_SCAN_SAMPLES};
    if (selection->choice.events.count == 1 && selection->choice.events.items->frequency)
        return NULL;
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            if (sample->time_ns != PD_UNKNOWN)
                TRY(add_event(tracks, &scan, sample));
    } while (scan.origin);
    return NULL;
}

static perfdata_error *add_call(void *context, const struct pd_syscall *call)
{
    struct pd_tracks *tracks = context;
    char number[32];
    snprintf(number, sizeof number, "%" PRId64, pd_integer_of(call->result));
    struct pd_mark mark = {.time = call->elapsed_ns,
                           .length = MIN(call->stretch.period, BIT(62)),
                           .name = call->name,
                           .result = call->error
                                         ?: call->result.type ? number
                                                              : NULL};
    TRY(pd_strings_intern(&tracks->texts, &mark.name));
    TRY(pd_strings_intern(&tracks->texts, &mark.result));
    struct pd_track *track = meet(tracks, call->stretch.task, mark.time, 0);
    tracks->has_calls = true;
    return VEC_PUSH(&track->marks, mark);
}

static perfdata_error *add_spans(struct pd_tracks *tracks, perfdata_selection *selection)
{
    AUTO_VEC pd_kept_spans spans = {0};
    TRY(pd_select_spans(selection, &selection->filter, &spans));
    VEC_FOREACH (kept, &spans) {
        struct pd_track_span span = {kept->elapsed_ns,
                                     MIN(kept->span.end - kept->span.start, BIT(62)),
                                     pd_strings_get(&selection->spans.names, kept->span.name)};
        uint32_t task = selection->snapshot->lives.items[kept->life].task;
        struct pd_track *track = meet(tracks, task, span.time, span.length);
        TRY(VEC_PUSH(&track->spans, span));
    }
    return NULL;
}

/* A process that only waits for its children may have no sample at all. */
static void add_lives(struct pd_tracks *tracks, const perfdata_selection *selection)
{
    struct pd_sample_origin origin = pd_selection_origin(selection);
    uint64_t last =
        pd_elapsed(&origin, pd_integer_of(selection->snapshot->recording.description.last_time_ns));
    VEC_FOREACH (life, &selection->snapshot->lives) {
        if (life->start)
            meet(tracks, life->task, MIN(pd_elapsed(&origin, (int64_t)life->start), last), 0);
        if (life->start && life->end)
            meet(tracks, life->task, MIN(pd_elapsed(&origin, (int64_t)life->end), last), 0);
    }
}

static perfdata_error *add_memory(struct pd_tracks *tracks, const perfdata_selection *selection,
                                  const struct pd_allocations *allocations)
{
    VEC_FOREACH (edge, &allocations->edges) {
        const struct pd_allocation *pages = &allocations->all.items[edge->value / 2];
        struct pd_sample sample = {.time_ns = (int64_t)pages->start,
                                   .task = pages->task,
                                   .stack = pages->stack,
                                   .cpu = pages->cpu};
        if (edge->key > INT64_MAX || !pd_select_stretch(selection, &allocations->origin, &sample))
            continue;
        struct pd_memory_change change = {pd_elapsed(&allocations->origin, (int64_t)edge->key),
                                          edge->value % 2 ? (int64_t)pages->bytes
                                                          : -(int64_t)pages->bytes,
                                          tracks->of_task[pages->task], pages->shown_stack};
        TRY(VEC_PUSH(&tracks->memory, change));
    }
    return NULL;
}

perfdata_error *pd_tracks_build(struct pd_tracks *tracks, perfdata_selection *selection)
{
    if (tracks->selection)
        return NULL;
    pd_tracks_free(tracks); /* what a failure left */
    TRY(pd_require_samples(selection, "a timeline"));
    TRY(number_threads(tracks, selection->snapshot));
    TRY(add_ticks(tracks, selection));
    TRY(add_pauses(tracks, selection));
    TRY(pd_visit_syscalls(selection, add_call, tracks));
    TRY(add_events(tracks, selection));
    TRY(add_spans(tracks, selection));
    if (selection->recordings.count == 1)
        add_lives(tracks, selection);
    VEC_FOREACH (allocations, &selection->resident)
        TRY(add_memory(tracks, selection, allocations));
    TRY(VEC_SORT(&tracks->memory));
    VEC_FOREACH (track, &tracks->list) {
        TRY(VEC_SORT(&track->spans));
        TRY(VEC_SORT(&track->ticks));
        TRY(VEC_SORT(&track->pauses));
        TRY(VEC_SORT(&track->marks));
    }
    tracks->selection = selection;
    return NULL;
}

void pd_tracks_free(struct pd_tracks *tracks)
{
    VEC_FOREACH (track, &tracks->list) {
        VEC_FREE(&track->ticks);
        VEC_FREE(&track->pauses);
        VEC_FREE(&track->marks);
        VEC_FREE(&track->spans);
    }
    VEC_FREE(&tracks->memory);
    pd_wait_graph_free(&tracks->waits);
    VEC_FREE(&tracks->list);
    free(tracks->of_task);
    pd_strings_free(&tracks->texts);
    *tracks = (struct pd_tracks){0};
}
