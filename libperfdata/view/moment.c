/* What one thread did at one time: its nearest sample, its spans, its wait and who held it up,
 * and its marks. */
#include "base/sort.h"
#include "export/trace_text.h"
#include "view/answer.h"

enum { SHOWN_FUNCTIONS = 6, SHOWN_MARKS = 4 };

struct moment {
    struct pd_tracks *tracks;
    const struct pd_track *track;
    uint64_t time, slack; /* what is at most `slack` away counts too */
    struct pd_arena *arena;
    struct pd_json *json;
};

static uint64_t distance(const struct moment *moment, uint64_t time, uint64_t length)
{
    return moment->time < time ? time - moment->time
                               : moment->time - MIN(moment->time, time + length);
}

/* The innermost functions first, and then "…" if there are more. */
static perfdata_error *put_functions(const struct moment *moment, uint32_t stack)
{
    const struct pd_profile *profile = moment->tracks->selection->profile;
    const char *names[SHOWN_FUNCTIONS + 1] = {[SHOWN_FUNCTIONS] = "…"};
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(profile, stack, &path));
    for (size_t i = 0; i < MIN(path.count, SHOWN_FUNCTIONS); i++) {
        uint32_t function = profile->locations.items[path.items[i]].function;
        TRY_ALLOC(names[i] = profile->functions.items[function].short_name
                                 ?: pd_function_title(moment->arena, profile, function));
    }
    pd_json_texts(moment->json, "functions", names, MIN(path.count, COUNT_OF(names)));
    return NULL;
}

static perfdata_error *put_sample(const struct moment *moment)
{
    const struct pd_track *track = moment->track;
    const struct pd_tick *nearest = NULL;
    size_t next = VEC_COUNT_UP_TO(&track->ticks, moment->time);
    uint64_t least = moment->slack;
    for (size_t i = next ? next - 1 : 0; i <= next && i < track->ticks.count; i++) {
        const struct pd_tick *tick = &track->ticks.items[i];
        uint64_t length = pd_is_time(moment->tracks->selection) ? MIN(tick->period, BIT(62)) : 0;
        if (!tick->lasts && distance(moment, tick->time, length) <= least) {
            least = distance(moment, tick->time, length);
            nearest = tick;
        }
    }
    if (!nearest)
        return NULL;
    pd_json_object(moment->json, "sample");
    pd_json_unsigned(moment->json, "time", nearest->time);
    TRY(put_functions(moment, nearest->stack));
    pd_json_end(moment->json);
    return NULL;
}

static perfdata_error *put_waiter(const struct moment *moment, const char *key, uint32_t stack)
{
    AUTO(pd_waiters_free)
    struct pd_waiters waiters = {.profile =
                                     &moment->tracks->selection->snapshot->recording.profile};
    AUTO_VEC pd_chars path = {0};
    TRY(pd_waiter_path(&waiters, stack, 0, &path));
    pd_json_text(moment->json, key, path.items);
    return NULL;
}

/* The commonest place among the last samples that a thread had between two times. */
static perfdata_error *find_work(const struct pd_tracks *tracks, const struct pd_track *track,
                                 uint64_t start, uint64_t end, pd_chars *path)
{
    enum { MOST_SAMPLES = 4096 };
    AUTO(pd_waiters_free) struct pd_waiters waiters = {tracks->selection->profile, true};
    AUTO(pd_map_free) struct pd_map counts = {0};
    uint64_t most = 0;
    uint32_t stack = 0;
    size_t last = pd_is_time(tracks->selection) ? VEC_COUNT_UP_TO(&track->ticks, end) : 0;
    for (size_t i = last; i-- && last - i < MOST_SAMPLES && track->ticks.items[i].time >= start;) {
        struct pd_waiter waiter;
        if (track->ticks.items[i].lasts)
            continue;
        TRY(pd_find_waiter(&waiters, track->ticks.items[i].stack, &waiter));
        uint32_t function = pd_waiter_function(&waiters, &waiter);
        uint64_t count = pd_map_get(&counts, function) + 1;
        TRY(pd_map_set(&counts, function, count));
        stack = count > most ? track->ticks.items[i].stack : stack;
        most = MAX(most, count);
    }
    return stack ? pd_waiter_path(&waiters, stack, 0, path) : NULL;
}

/* The thread at the end of the chain of waits, as `perfdata latency` has it. Its `time` is the
 * nearest at which it was doing that. */
static perfdata_error *put_holder(const struct moment *moment, uint64_t woken)
{
    struct pd_tracks *tracks = moment->tracks;
    const perfdata_selection *selection = tracks->selection;
    struct pd_sample_origin origin = pd_selection_origin(selection);
    if (selection->recordings.count > 1)
        return NULL;
    if (!tracks->waits.snapshot) {
        AUTO(pd_wait_graph_free) struct pd_wait_graph built = {0};
        TRY(pd_wait_graph_build(&built, selection->snapshot, selection->stop));
        SWAP(built, tracks->waits);
    }
    const struct pd_blocked_time *blocked =
        pd_blocked_at(&tracks->waits, moment->track->task - selection->snapshot->tasks.items,
                      origin.start_ns + MIN(moment->time, woken - 1));
    if (!blocked || !blocked->start || blocked->root->waker != PD_WAKER_THREAD ||
        (blocked->delay != PD_DELAY_LOCK && blocked->delay != PD_DELAY_THREAD))
        return NULL;
    const struct pd_blocked_time *root = blocked->root,
                                 *own = pd_holders_wait(&tracks->waits, blocked);
    bool is_blocked = own && own->start;
    uint64_t start = pd_elapsed(&origin, (int64_t)(is_blocked ? own : blocked)->start);
    uint64_t end = pd_elapsed(&origin, (int64_t)(is_blocked ? own : root)->end - 1);
    uint32_t number = tracks->of_task[root->waker_task];
    AUTO_VEC pd_chars work = {0};
    if (!own)
        TRY(find_work(tracks, &tracks->list.items[number], start, end, &work));
    pd_json_object(moment->json, "holder");
    pd_json_unsigned(moment->json, "track", number);
    pd_json_unsigned(moment->json, "time", MIN(MAX(moment->time, start), end));
    pd_json_unsigned(moment->json, "hops", blocked->hops);
    pd_json_flag(moment->json, "isLock", blocked->delay == PD_DELAY_LOCK);
    pd_json_text(moment->json, "state", is_blocked ? "blocked" : own ? NULL : "busy");
    pd_json_text(moment->json, "running", work.items);
    TRY(put_waiter(moment, "place", is_blocked ? own->stack : root->waker_stack));
    pd_json_end(moment->json);
    return NULL;
}

/* The innermost first. */
static void put_spans(const struct moment *moment)
{
    size_t count = 0;
    pd_json_array(moment->json, "spans");
    for (size_t i = VEC_COUNT_UP_TO(&moment->track->spans, moment->time + moment->slack);
         i-- && count < SHOWN_MARKS;) {
        const struct pd_track_span *span = &moment->track->spans.items[i];
        bool is_short = span->length < 2 * moment->slack;
        if (distance(moment, span->time, span->length) > (is_short && !count ? moment->slack : 0))
            continue;
        count++;
        pd_json_object(moment->json, NULL);
        pd_json_unsigned(moment->json, "time", span->time);
        pd_json_unsigned(moment->json, "length", span->length);
        pd_json_text(moment->json, "name", span->name);
        pd_json_end(moment->json);
    }
    pd_json_end(moment->json);
}

static perfdata_error *put_wait(const struct moment *moment)
{
    static const char *const wakers[PD_WAKER_KINDS] = {[PD_WAKER_THREAD] = "thread",
                                                       [PD_WAKER_INTERRUPT] = "interrupt",
                                                       [PD_WAKER_TIMER] = "timer"};
    static const char *const sleeps[PD_SLEEP_KINDS] = {[PD_SLEEP_PREEMPTED] = "preempted",
                                                       [PD_SLEEP_UNINTERRUPTIBLE] =
                                                           "uninterruptible",
                                                       [PD_SLEEP_STOPPED] = "stopped"};
    size_t begun = VEC_COUNT_UP_TO(&moment->track->pauses, moment->time);
    const struct pd_track_interval *pause = begun ? &moment->track->pauses.items[begun - 1] : NULL;
    if (!pause || distance(moment, pause->time, pause->length))
        return NULL;
    const struct pd_wait *wait = &pause->wait;
    const struct pd_profile *profile = &moment->tracks->selection->snapshot->recording.profile;
    enum pd_waker waker = pd_waker_kind(profile, wait->waker, wait->waker_stack);
    bool is_disk = wait->sleep == PD_SLEEP_UNINTERRUPTIBLE &&
                   pd_awaited(profile, pause->stack) == PD_AWAITS_DISK;
    pd_json_object(moment->json, "wait");
    pd_json_unsigned(moment->json, "time", pause->time);
    pd_json_unsigned(moment->json, "length", pause->length);
    pd_json_unsigned(moment->json, "runnable", wait->runnable_ns);
    pd_json_text(moment->json, "sleep", is_disk ? "disk" : sleeps[wait->sleep]);
    pd_json_unsigned(moment->json, "unfinished", wait->is_unfinished);
    pd_json_text(moment->json, "waker", wakers[waker]);
    TRY(put_waiter(moment, "place", pause->stack));
    if (waker == PD_WAKER_THREAD) {
        pd_json_unsigned(moment->json, "wakerTrack", moment->tracks->of_task[wait->waker_task]);
        TRY(put_waiter(moment, "wakerPlace", wait->waker_stack));
    }
    if (wait->runnable_ns < pause->length)
        TRY(put_holder(moment, pause->time + pause->length - wait->runnable_ns));
    pd_json_end(moment->json);
    return NULL;
}

static perfdata_error *put_mark(const struct moment *moment, const struct pd_mark *mark)
{
    const perfdata_selection *selection = moment->tracks->selection;
    const char *detail = NULL;
    if (mark->event) {
        const struct pd_event *event =
            &selection->snapshot->recording.events.items[mark->event - 1];
        AUTO(pd_fields_close) struct pd_fields fields = {0};
        const char *json = NULL;
        TRY(pd_fields_open(&fields, selection->db));
        TRY(pd_fields_of(&fields, mark->sample_id, &json));
        if (json)
            TRY(pd_print_fields(moment->arena, event->print_format, json, &detail));
        detail = detail ? pd_arena_printf(moment->arena, "%s", detail) : NULL;
    } else if (mark->result) {
        TRY_ALLOC(detail = pd_arena_printf(moment->arena, "= %s", mark->result));
    }
    pd_json_object(moment->json, NULL);
    pd_json_unsigned(moment->json, "time", mark->time);
    pd_json_unsigned(moment->json, "length", mark->length);
    pd_json_text(moment->json, "name", mark->name);
    pd_json_text(moment->json, "detail", detail);
    pd_json_end(moment->json);
    return NULL;
}

static perfdata_error *put_marks(const struct moment *moment)
{
    enum { MARKS_IN_A_CALL = 16 }; /* that are passed to find one which is still under way */
    const struct pd_track *track = moment->track;
    size_t first =
        PD_FIRST_REACHING(&track->marks, moment->time - MIN(moment->time, moment->slack));
    size_t end = VEC_COUNT_UP_TO(&track->marks, moment->time + moment->slack), count = 0;
    pd_json_array(moment->json, "marks");
    for (size_t i = first - MIN(first, MARKS_IN_A_CALL); i < end; i++) {
        const struct pd_mark *mark = &track->marks.items[i];
        if (distance(moment, mark->time, mark->length) > moment->slack || count++ >= SHOWN_MARKS)
            continue;
        TRY(put_mark(moment, mark));
    }
    pd_json_end(moment->json);
    pd_json_unsigned(moment->json, "markCount", count);
    return NULL;
}

perfdata_error *pd_answer_moment(const struct pd_answer *answer)
{
    struct moment moment = {
        .tracks = &answer->cached->tracks, .arena = &answer->question->arena, .json = answer->json};
    uint64_t number = 0;
    TRY(pd_asked_number(answer->question, "track", moment.tracks->list.count - 1, &number));
    TRY(pd_asked_number(answer->question, "time", BIT(62), &moment.time));
    TRY(pd_asked_number(answer->question, "slack", BIT(62), &moment.slack));
    moment.track = &moment.tracks->list.items[number];
    TRY(put_sample(&moment));
    TRY(put_wait(&moment));
    put_spans(&moment);
    return put_marks(&moment);
}
