/* Loading a selection, and going through its samples a block at a time: those that its filter
 * keeps, with the stacks that its transforms give them. It holds one decoded block. */
#include "analysis/selection.h"
#include "base/sort.h"
#include "store/read/load.h"

static uint64_t time_after(uint64_t time, uint64_t span)
{
    return time + MIN(span, UINT64_MAX - time);
}

/* Cuts an interval down to what lies between two times. Returns false if nothing does. */
static bool cut_to(struct pd_sample *interval, uint64_t earliest, uint64_t latest)
{
    uint64_t end = time_after(interval->time_ns, interval->period);
    uint64_t woken = end - interval->wait.runnable_ns,
             start = MAX((uint64_t)interval->time_ns, earliest);
    end = MIN(end, latest);
    interval->time_ns = (int64_t)start;
    interval->period = end - start;
    interval->wait.runnable_ns = end - MIN(MAX(woken, start), end);
    return start < end;
}

/* The same for the filter's time range. */
static bool clip(const struct perfdata_filter *filter, const struct pd_sample_origin *origin,
                 struct pd_sample *interval)
{
    if (!interval->period || interval->time_ns == PD_UNKNOWN)
        return pd_is_in_time(filter, origin, interval->time_ns);
    return cut_to(interval, filter->from_ns ? time_after(origin->start_ns, filter->from_ns) : 0,
                  filter->to_ns ? time_after(origin->start_ns, filter->to_ns) : UINT64_MAX);
}

static uint32_t life_of(const perfdata_selection *selection, const struct pd_sample *sample)
{
    return selection->snapshot->tasks.items[sample->task].life;
}

static bool is_in_spans(const perfdata_selection *selection, const struct pd_sample *sample)
{
    return !selection->kept_times.count ||
           pd_span_at(&selection->kept_times, life_of(selection, sample), sample->time_ns);
}

/* `id` is 0 for what is no row of `samples`. */
static bool matches_keys(const perfdata_selection *selection, const struct pd_sample_origin *origin,
                         const struct pd_sample *sample, uint64_t id)
{
    struct pd_key_input input = {.task = &selection->snapshot->tasks.items[sample->task],
                                 .sample = sample,
                                 .origin = origin,
                                 .sample_id = id};
    return pd_keys_match(&selection->keys, &input, pd_selected_stack(selection, sample->stack));
}

static bool is_kept(const perfdata_selection *selection, const struct pd_sample_origin *origin,
                    const struct pd_sample *sample, uint64_t id)
{
    const bool *kept_stacks = selection->transformed.kept_stacks;
    return selection->kept_tasks[sample->task] && (!kept_stacks || kept_stacks[sample->stack]) &&
           pd_is_listed(selection->filter.cpus, sample->cpu) &&
           (!selection->keys.matches.count || matches_keys(selection, origin, sample, id));
}

bool pd_select_stretch(const perfdata_selection *selection, const struct pd_sample_origin *origin,
                       struct pd_sample *stretch)
{
    struct pd_sample clipped = *stretch;
    bool kept = is_kept(selection, origin, stretch, 0) && is_in_spans(selection, stretch) &&
                clip(&selection->filter, origin, &clipped);
    stretch->stack = pd_selected_stack(selection, stretch->stack);
    return kept;
}

static bool follows_path(const struct pd_scan *scan)
{
    return scan->selection->choice.is_elapsed && scan->source == PD_SCAN_CHOSEN;
}

static perfdata_error *read_block(const struct pd_scan *scan, const struct pd_sample_block *block,
                                  pd_sample_list *list)
{
    const perfdata_selection *selection = scan->selection;
    return pd_block_read(block,
                         follows_path(scan) ? selection->path.limits
                                            : pd_snapshot_limits(selection->snapshot),
                         list);
}

/* A condition is one on the selection's own kind of sample. */
static bool meets_condition(const struct pd_scan *scan, const struct pd_sample *sample)
{
    const perfdata_selection *selection = scan->selection;
    if (!selection->filter.where ||
        (scan->in_intervals != selection->choice.derived && !selection->choice.is_wall))
        return true;
    const pd_sample_ids *ids = &selection->kept_ids[scan->in_intervals];
    uint64_t id = scan->origin->id_base + sample->number;
    size_t up_to = VEC_COUNT_UP_TO(ids, id);
    return up_to && ids->items[up_to - 1] == id;
}

static bool keep(const struct pd_scan *scan, struct pd_sample *sample)
{
    const perfdata_selection *selection = scan->selection;
    return (scan->source != PD_SCAN_CHOSEN ||
            selection->choice.events.items[sample->event - 1].chosen) &&
           is_kept(selection, scan->origin, sample,
                   scan->in_intervals ? 0 : scan->origin->id_base + sample->number) &&
           meets_condition(scan, sample) &&
           (scan->in_intervals ? clip(&selection->filter, scan->origin, sample)
                               : pd_is_in_time(&selection->filter, scan->origin, sample->time_ns));
}

/* Without samples of running threads, what lies between two intervals of a thread is that,
 * unless records are missing there. */
static perfdata_error *add_running(struct pd_scan *scan, const struct pd_sample *interval)
{
    const perfdata_selection *selection = scan->selection;
    const struct perfdata_filter *filter = &selection->filter;
    uint64_t thread = selection->snapshot->tasks.items[interval->task].thread;
    uint64_t since = pd_map_get(&scan->returns, thread), start = interval->time_ns;
    TRY(pd_map_set(&scan->returns, thread, MAX(time_after(start, interval->period), 1)));
    struct pd_sample running = {.time_ns = (int64_t)since,
                                .period = start - since,
                                .event = interval->event,
                                .task = interval->task,
                                .cpu = interval->cpu};
    if (!since || since >= start || interval->wait.follows_gap || filter->where ||
        !is_kept(selection, scan->origin, &running, 0) || !clip(filter, scan->origin, &running))
        return NULL;
    running.stack = selection->wait_stacks.running;
    return VEC_PUSH(&scan->samples, running);
}

/* Wall time has the two parts of an interval apart. */
static perfdata_error *add_interval(struct pd_scan *scan, struct pd_sample interval)
{
    const perfdata_selection *selection = scan->selection;
    uint32_t *const *stacks = selection->wait_stacks.of;
    struct pd_sample runnable = interval;
    interval.stack = stacks[PD_BLOCKED][interval.stack];
    if (!selection->choice.is_wall)
        return VEC_PUSH(&scan->samples, interval);
    runnable.stack = stacks[PD_RUNNABLE][runnable.stack];
    runnable.period = interval.wait.runnable_ns;
    interval.period -= runnable.period;
    runnable.time_ns = (int64_t)((uint64_t)runnable.time_ns + interval.period);
    if (interval.period)
        TRY(VEC_PUSH(&scan->samples, interval));
    return runnable.period ? VEC_PUSH(&scan->samples, runnable) : NULL;
}

static perfdata_error *add_waits(struct pd_scan *scan, const struct pd_sample_block *block)
{
    const struct pd_event_choice *choice = &scan->selection->choice;
    AUTO_VEC pd_sample_list intervals = {0};
    TRY(read_block(scan, block, &intervals));
    VEC_FOREACH (interval, &intervals) {
        /* A label of the critical path is no stack of the snapshot's, and is filtered as none. */
        uint32_t label = interval->stack < scan->selection->snapshot->recording.profile.stacks.count
                             ? 0
                             : interval->stack;
        interval->stack -= label;
        if (choice->is_wall && !choice->is_elapsed && !choice->running_ns)
            TRY(add_running(scan, interval));
        if (!keep(scan, interval))
            continue;
        interval->stack += label;
        TRY(label ? VEC_PUSH(&scan->samples, *interval) : add_interval(scan, *interval));
    }
    return NULL;
}

static perfdata_error *add_samples(struct pd_scan *scan, const struct pd_sample_block *block)
{
    const perfdata_selection *selection = scan->selection;
    bool gets_time =
        selection->choice.counts_running && scan->source == PD_SCAN_CHOSEN && !follows_path(scan);
    size_t kept = 0;
    TRY(read_block(scan, block, &scan->samples));
    VEC_FOREACH (sample, &scan->samples) {
        if (!keep(scan, sample))
            continue;
        sample->stack = pd_selected_stack(selection, sample->stack);
        sample->period = gets_time ? selection->choice.running_ns : sample->period;
        scan->samples.items[kept++] = *sample;
    }
    scan->samples.count = kept;
    return NULL;
}

/* An interval that began before the time range can reach into it, so only samples are passed over.
 */
static bool is_out_of_time(const struct perfdata_filter *filter,
                           const struct pd_sample_block *block)
{
    return pd_elapsed(&block->origin, block->latest_ns) < filter->from_ns ||
           (filter->to_ns && pd_elapsed(&block->origin, block->earliest_ns) >= filter->to_ns);
}

/* The blocks of intervals are counted after those of samples. NULL at the end. */
static const struct pd_sample_block *find_block(struct pd_scan *scan)
{
    const struct pd_event_choice *choice = &scan->selection->choice;
    const struct pd_snapshot *snapshot = scan->selection->snapshot;
    bool is_chosen = scan->source == PD_SCAN_CHOSEN;
    bool has_samples =
        is_chosen ? !choice->derived || choice->running_ns : scan->source == PD_SCAN_SAMPLES;
    bool has_intervals = is_chosen ? choice->derived : scan->source == PD_SCAN_INTERVALS;
    const struct pd_critical_path *path = &scan->selection->path;
    const struct pd_samples *samples = follows_path(scan) ? &path->samples : &snapshot->samples;
    const struct pd_samples *intervals =
        follows_path(scan) ? &path->intervals : &snapshot->intervals;
    size_t first_interval = samples->blocks.count;
    for (; scan->next_block < first_interval; scan->next_block++) {
        const struct pd_sample_block *block = &samples->blocks.items[scan->next_block];
        if (has_samples && !is_out_of_time(&scan->selection->filter, block))
            return block;
    }
    scan->in_intervals = true;
    return has_intervals && scan->next_block - first_interval < intervals->blocks.count
               ? &intervals->blocks.items[scan->next_block - first_interval]
               : NULL;
}

/* Keeps the samples in the chosen spans, and the parts of intervals. */
static perfdata_error *keep_spans(struct pd_scan *scan)
{
    const struct pd_spans *times = &scan->selection->kept_times;
    AUTO_VEC pd_sample_list all = scan->samples;
    scan->samples = (pd_sample_list){0};
    VEC_FOREACH (sample, &all) {
        uint32_t life = life_of(scan->selection, sample);
        if (!scan->in_intervals && is_in_spans(scan->selection, sample))
            TRY(VEC_PUSH(&scan->samples, *sample));
        for (const struct pd_span *span =
                 scan->in_intervals ? pd_span_after(times, life, sample->time_ns) : NULL;
             span; span = pd_span_after(times, life, span->end)) {
            struct pd_sample part = *sample;
            if (span->start >= time_after(sample->time_ns, sample->period))
                break;
            if (cut_to(&part, span->start, span->end))
                TRY(VEC_PUSH(&scan->samples, part));
        }
    }
    return NULL;
}

/* For how long from its start an interval has one value of the key. */
static uint64_t room_in(const struct pd_scan *scan, const struct pd_key *key,
                        const struct pd_sample *interval)
{
    uint64_t time = interval->time_ns;
    if (key->bucket_ns)
        return key->bucket_ns - pd_elapsed(scan->origin, interval->time_ns) % key->bucket_ns;
    const struct pd_span *span =
        pd_span_after(&key->spans->flat, life_of(scan->selection, interval), time);
    return !span ? UINT64_MAX : (span->start > time ? span->start : span->end) - time;
}

static perfdata_error *cut_intervals(struct pd_scan *scan, const struct pd_key *key)
{
    enum { MOST_PIECES = 1 << 22 };
    for (size_t i = 0; i < scan->samples.count; i++) {
        struct pd_sample *first = &scan->samples.items[i], rest = *first;
        uint64_t room = room_in(scan, key, first);
        if (first->time_ns == PD_UNKNOWN || first->period <= room)
            continue;
        if (scan->samples.count == MOST_PIECES)
            return pd_error(
                PERFDATA_ERROR_UNSUPPORTED,
                "the waits span too many stretches of time; give a longer one, as in time/0.1");
        rest.time_ns = (int64_t)time_after(rest.time_ns, room);
        rest.period -= first->period = room;
        TRY(VEC_PUSH(&scan->samples, rest));
    }
    return NULL;
}

static perfdata_error *apply_keys(struct pd_scan *scan)
{
    struct pd_by_keys *keys = &scan->selection->keys;
    const struct pd_key_list *by = scan->cuts_for ?: &keys->by;
    for (size_t i = 0; scan->in_intervals && i < by->count; i++)
        if (by->keys[i].bucket_ns || by->keys[i].spans)
            TRY(cut_intervals(scan, &by->keys[i]));
    if (!keys->weight.row && !keys->by.count)
        return NULL;
    VEC_FOREACH (sample, &scan->samples) {
        struct pd_key_input input = pd_key_input_of(scan, sample);
        if (keys->weight.row)
            sample->period = pd_weight_of(&keys->weight, &input);
        if (keys->by.count)
            TRY(pd_stack_by_keys(keys, &input, &sample->stack));
    }
    return NULL;
}

static struct pd_moment_request moment_request(const perfdata_selection *selection,
                                               const struct pd_key_list *keys)
{
    struct pd_moment_request request = {&selection->filter, selection->kept_tasks,
                                        .at_end = selection->choice.at_end};
    for (size_t i = 0; keys && i < keys->count; i++)
        request.bucket_ns = request.bucket_ns ?: keys->keys[i].bucket_ns;
    return request;
}

/* A sample has the time at which its pages came, or in a stretch of time that of the peak. */
static perfdata_error *add_resident(struct pd_scan *scan, const struct pd_allocations *allocations,
                                    bool has_buckets)
{
    const perfdata_selection *selection = scan->selection;
    const struct pd_selected_event *event = selection->choice.events.items;
    uint64_t moment = scan->moments.items[scan->next_moment];
    while (!event->chosen)
        event++;
    for (; scan->next_allocation < allocations->all.count &&
           scan->samples.count < PD_SAMPLES_IN_BLOCK;
         scan->next_allocation++) {
        const struct pd_allocation *allocation = &allocations->all.items[scan->next_allocation];
        struct pd_sample sample = {.number = allocation->number,
                                   .time_ns = (int64_t)allocation->start,
                                   .period = allocation->bytes,
                                   .event = event - selection->choice.events.items + 1,
                                   .task = allocation->task,
                                   .stack = allocation->stack,
                                   .cpu = allocation->cpu};
        if (!pd_is_resident_at(allocation, moment) || !meets_condition(scan, &sample) ||
            !is_kept(selection, scan->origin, &sample, scan->origin->id_base + sample.number) ||
            !is_in_spans(selection, &sample))
            continue;
        sample.stack = allocation->shown_stack;
        sample.time_ns = has_buckets ? (int64_t)moment : sample.time_ns;
        TRY(VEC_PUSH(&scan->samples, sample));
    }
    return NULL;
}

static perfdata_error *scan_resident(struct pd_scan *scan)
{
    perfdata_selection *selection = scan->selection;
    if (scan->next_block == selection->resident.count)
        return NULL;
    const struct pd_allocations *allocations = &selection->resident.items[scan->next_block];
    struct pd_moment_request request =
        moment_request(selection, scan->cuts_for ?: &selection->keys.by);
    scan->origin = &allocations->origin;
    if (!scan->next_moment && !scan->next_allocation)
        TRY(pd_find_moments(allocations, request, &scan->moments));
    if (scan->moments.count)
        TRY(add_resident(scan, allocations, request.bucket_ns && !request.at_end));
    if (!scan->moments.count || scan->next_allocation == allocations->all.count) {
        scan->next_allocation = 0;
        scan->next_moment = scan->next_moment + 1 < scan->moments.count ? scan->next_moment + 1 : 0;
        scan->next_block += !scan->next_moment;
    }
    return apply_keys(scan);
}

perfdata_error *pd_scan_block(struct pd_scan *scan)
{
    perfdata_selection *selection = scan->selection;
    scan->samples.count = 0;
    scan->origin = NULL;
    TRY(pd_stop_check(selection->stop));
    if (selection->choice.is_resident && scan->source == PD_SCAN_CHOSEN)
        return scan_resident(scan);
    const struct pd_sample_block *block = find_block(scan);
    if (!block)
        return NULL;
    scan->origin = &block->origin;
    bool has_waits = scan->in_intervals && scan->source == PD_SCAN_CHOSEN &&
                     selection->wait_stacks.of[PD_BLOCKED];
    perfdata_error *error = (has_waits ? add_waits : add_samples)(scan, block);
    if (!error && selection->kept_times.count && !follows_path(scan))
        error = keep_spans(scan);
    if (!error && scan->source == PD_SCAN_CHOSEN)
        error = apply_keys(scan);
    scan->samples.count = error ? 0 : scan->samples.count;
    scan->next_block += !error;
    return error;
}

void pd_selection_mark_tasks(perfdata_selection *selection)
{
    const struct pd_snapshot *snapshot = selection->snapshot;
    for (size_t i = 0; i < snapshot->tasks.count; i++)
        selection->kept_tasks[i] = pd_is_chosen_task(&selection->filter, &snapshot->tasks.items[i]);
}

static perfdata_error *find_kept_ids(perfdata_selection *selection, bool of_intervals)
{
    VEC_FOREACH (id, &selection->recordings)
        TRY(pd_samples_where(selection->db, *id, of_intervals, selection->filter.where,
                             selection->stop, &selection->kept_ids[of_intervals]));
    return VEC_SORT(&selection->kept_ids[of_intervals]);
}

void pd_selection_unload(perfdata_selection *selection)
{
    pd_by_keys_free(&selection->keys);
    pd_transformed_free(&selection->transformed);
    free(TAKE(selection->kept_tasks));
    VEC_FREE(&selection->kept_ids[false]);
    VEC_FREE(&selection->kept_ids[true]);
    pd_wait_stacks_free(&selection->wait_stacks);
    pd_named_spans_free(&selection->spans);
    pd_spans_free(&selection->kept_times);
    pd_critical_path_free(&selection->path);
    pd_resident_memory_free(&selection->resident);
    pd_snapshot_release(TAKE(selection->snapshot));
}

static bool add_weight(void *context, struct pd_key_input *input)
{
    perfdata_selection *selection = context;
    selection->summary.event_period += pd_weight_of(&selection->keys.weight, input);
    return true;
}

/* All stacks are made now, so that the profile stays as it is from here on. */
static perfdata_error *open_keys(perfdata_selection *selection)
{
    struct pd_key_source source = pd_key_source_of(selection, &selection->transformed.edited.arena);
    struct perfdata_summary *summary = &selection->summary;
    TRY(pd_by_keys_open(&selection->keys, &source, &selection->filter));
    if ((summary->weight = selection->filter.weight)) {
        summary->unit = "count";
        summary->event_period = 0;
        TRY(pd_visit_event(&source, add_weight, selection));
    }
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    do
        TRY(selection->filter.by ? pd_scan_block(&scan) : NULL);
    while (scan.origin);
    return NULL;
}

static perfdata_error *find_path(perfdata_selection *selection)
{
    TRY(pd_find_critical_path(
        &(struct pd_path_request){selection->snapshot, &selection->choice, &selection->kept_times,
                                  &selection->transformed.edited, selection->stop},
        &selection->path));
    selection->summary.event_samples = selection->path.cost.samples;
    selection->summary.event_period = selection->path.cost.period;
    return NULL;
}

/* A comparison shows the path to a wait, and the call at its end says what kind it is. */
static enum pd_wait_end wait_end(const perfdata_selection *selection)
{
    if (!selection->filter.end_at_waiter)
        return PD_IN_SCHEDULER;
    return selection->keys.names_rows && selection->choice.is_elapsed ? PD_AT_SYSTEM_CALL
                                                                      : PD_AT_WAITER;
}

/* The whole is all that was resident at the chosen moment. */
static perfdata_error *load_resident(perfdata_selection *selection)
{
    struct pd_key_source source = pd_key_source_of(selection, NULL);
    struct perfdata_summary *summary = &selection->summary;
    AUTO_VEC pd_moments moments = {0};
    TRY(pd_load_resident(&source.columns, &selection->transformed.edited,
                         selection->filter.end_at_waiter, &selection->resident));
    summary->event_samples = summary->event_period = 0;
    VEC_FOREACH (allocations, &selection->resident) {
        TRY(pd_find_moments(allocations, moment_request(selection, NULL), &moments));
        VEC_FOREACH (allocation, &allocations->all) {
            bool is_resident = moments.count && pd_is_resident_at(allocation, *moments.items);
            summary->event_samples += is_resident;
            summary->event_period += is_resident ? allocation->bytes : 0;
        }
    }
    return NULL;
}

perfdata_error *pd_selection_load(perfdata_selection *selection)
{
    if (selection->profile)
        return NULL;
    pd_selection_unload(selection); /* what a failure left */
    if (selection->recordings.count > 1)
        selection->snapshot = pd_snapshot_share(selection->outline);
    else
        TRY(pd_load_snapshot(selection->db, selection->recordings.items[0], selection->stop,
                             &selection->snapshot));
    if (selection->snapshot->recording.events.count != selection->choice.events.count)
        return pd_damaged("the events of recording %lld have changed",
                          (long long)selection->summary.recording_id);
    TRY(pd_transform(&selection->snapshot->recording.profile, &selection->filter,
                     &selection->transformed));
    TRY_ALLOC(selection->kept_tasks = calloc(selection->snapshot->tasks.count, sizeof(bool)));
    pd_selection_mark_tasks(selection);
    if (selection->filter.where)
        TRY(find_kept_ids(selection, selection->choice.derived));
    if (selection->filter.where && selection->choice.running_ns)
        TRY(find_kept_ids(selection, false));
    if (selection->choice.is_resident)
        TRY(load_resident(selection));
    else if (selection->choice.is_wall || selection->filter.end_at_waiter)
        TRY(pd_make_wait_stacks(&selection->transformed.edited, selection->snapshot,
                                wait_end(selection), selection->choice.is_wall,
                                &selection->wait_stacks));
    if (selection->filter.spans || selection->filter.slowest_percent != 0)
        TRY(pd_selection_choose_spans(selection));
    if (selection->choice.is_elapsed)
        TRY(find_path(selection));
    TRY(open_keys(selection));
    selection->profile = &selection->transformed.edited.profile;
    selection->summary.advice = selection->transformed.advice;
    return NULL;
}

perfdata_error *pd_scan_next(struct pd_scan *scan)
{
    scan->samples.count = 0;
    scan->origin = NULL;
    TRY(pd_selection_load(scan->selection));
    return pd_scan_block(scan);
}
