/* The list of tracks, and the rows of the timeline that are on the screen, as sums for each column.
 *
 * A row is "all", "chosen" (the threads of the question's scope), "pN" (the process of track N) or
 * "tN". Without "spread", a column has the same samples as a filter with its times. */
#include "base/sort.h"
#include "export/flame.h"
#include "model/pattern.h"
#include "view/answer.h"

enum { MOST_COLUMNS = 1 << 18, MOST_ROWS = 512, COLUMNS_FOR_AN_ARROW = 6, SPREAD_COLUMNS = 8 };

/* The first layers are the cost of each kind of code. */
enum layer { SAMPLES = PD_FLAME_KINDS, MATCHED, BLOCKED, RUNNABLE, WAKEUPS, MARKS, LAYERS };

static const char *const layer_names[] = {"samples",  "matched", "blocked",
                                          "runnable", "wakeups", "marks"};

struct painter {
    const struct pd_tracks *tracks;
    const bool *matching_stacks; /* may be NULL */
    struct perfdata_filter scope;
    uint64_t start, step, columns, end;
    bool spreads; /* a sample of time covers its period, so that few samples make a smooth graph */
    uint64_t *sums; /* layer after layer */
    struct pd_json *json;
};

static void free_painter(struct painter *painter)
{
    pd_filter_free(&painter->scope);
    free(painter->sums);
}

static uint64_t *sum_at(const struct painter *painter, int layer, uint64_t column)
{
    return &painter->sums[layer * painter->columns + column];
}

static void add_moment(const struct painter *painter, int layer, uint64_t time)
{
    if (time >= painter->start && time < painter->end)
        ++*sum_at(painter, layer, (time - painter->start) / painter->step);
}

/* Each column gets its part of the span, or for SAMPLES just 1. */
static void add_span(const struct painter *painter, int layer, uint64_t time, uint64_t length)
{
    uint64_t end = MIN(time + length, painter->end);
    for (time = MAX(time, painter->start); time < end;) {
        uint64_t column = (time - painter->start) / painter->step;
        uint64_t next = MIN(end, painter->start + (column + 1) * painter->step);
        *sum_at(painter, layer, column) += layer == SAMPLES ? 1 : next - time;
        time = next;
    }
}

static void add_ticks(const struct painter *painter, const struct pd_track *track)
{
    uint64_t column = 0, column_end = 0;
    for (size_t i = PD_FIRST_REACHING(&track->ticks, painter->start);
         i < track->ticks.count && track->ticks.items[i].time < painter->end; i++) {
        struct pd_tick tick = track->ticks.items[i];
        bool matches = painter->matching_stacks && painter->matching_stacks[tick.stack];
        if (tick.lasts) {
            add_span(painter, tick.kind, tick.time, tick.period);
            add_span(painter, SAMPLES, tick.time, tick.period);
            add_span(painter, MATCHED, tick.time, matches ? tick.period : 0);
        } else if (painter->spreads && tick.period > painter->step / SPREAD_COLUMNS) {
            uint64_t length = MIN(tick.period, SPREAD_COLUMNS * painter->step);
            add_span(painter, tick.kind, tick.time, length);
            add_span(painter, MATCHED, tick.time, matches ? length : 0);
        } else if (tick.time >= painter->start) {
            if (tick.time >= column_end) {
                column = (tick.time - painter->start) / painter->step;
                column_end = painter->start + (column + 1) * painter->step;
            }
            *sum_at(painter, tick.kind, column) += tick.period;
            *sum_at(painter, SAMPLES, column) += 1;
            *sum_at(painter, MATCHED, column) += matches ? tick.period : 0;
        }
    }
}

#define FOREACH_ON_SCREEN(item, vec, painter)                                                      \
    for (size_t at = PD_FIRST_REACHING(vec, (painter)->start);                                     \
         at < (vec)->count && ((item) = &(vec)->items[at])->time < (painter)->end; at++)

static uint64_t woken_at(const struct pd_track_interval *pause)
{
    return pause->time + pause->length - pause->wait.runnable_ns;
}

static void add_states(const struct painter *painter, const struct pd_track *track)
{
    const struct pd_track_interval *pause;
    const struct pd_mark *mark;
    FOREACH_ON_SCREEN (pause, &track->pauses, painter) {
        add_span(painter, BLOCKED, pause->time, woken_at(pause) - pause->time);
        add_span(painter, RUNNABLE, woken_at(pause), pause->wait.runnable_ns);
        if (pause->wait.waker)
            add_moment(painter, WAKEUPS, woken_at(pause));
    }
    FOREACH_ON_SCREEN (mark, &track->marks, painter)
        add_moment(painter, MARKS, mark->time);
}

/* The time and the waker's track of each wake-up by a thread, if they are few enough to tell apart.
 */
static void put_arrows(const struct painter *painter, const struct pd_track *track)
{
    const struct pd_profile *profile = &painter->tracks->selection->snapshot->recording.profile;
    const struct pd_track_interval *pause;
    uint64_t wakeups = 0;
    for (uint64_t column = 0; column < painter->columns; column++)
        wakeups += *sum_at(painter, WAKEUPS, column);
    if (!wakeups || wakeups > painter->columns / COLUMNS_FOR_AN_ARROW)
        return;
    pd_json_array(painter->json, "arrows");
    FOREACH_ON_SCREEN (pause, &track->pauses, painter) {
        if (pd_waker_kind(profile, pause->wait.waker, pause->wait.waker_stack) != PD_WAKER_THREAD)
            continue;
        pd_json_unsigned(painter->json, NULL, woken_at(pause));
        pd_json_unsigned(painter->json, NULL, painter->tracks->of_task[pause->wait.waker_task]);
    }
    pd_json_end(painter->json);
}

/* One that is all zero is empty. */
static void put_layer(const struct painter *painter, const char *key, int layer)
{
    uint64_t used = painter->columns;
    while (used && !*sum_at(painter, layer, used - 1))
        used--;
    pd_json_array(painter->json, key);
    for (uint64_t column = 0; used && column < painter->columns; column++)
        pd_json_unsigned(painter->json, NULL, *sum_at(painter, layer, column));
    pd_json_end(painter->json);
}

static void put_layers(const struct painter *painter)
{
    pd_json_array(painter->json, "kinds");
    for (int layer = 0; layer < PD_FLAME_KINDS; layer++)
        put_layer(painter, NULL, layer);
    pd_json_end(painter->json);
    for (int layer = SAMPLES; layer < LAYERS; layer++)
        put_layer(painter, layer_names[layer - SAMPLES], layer);
}

static perfdata_error *put_row(const struct painter *painter, const char *row)
{
    const struct pd_tracks *tracks = painter->tracks;
    uint64_t number = *row ? strtoull(row + 1, NULL, 10) : 0;
    if (number >= tracks->list.count)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no row '%s'; reload the page", row);
    const struct pd_track *named = &tracks->list.items[number];
    memset(painter->sums, 0, LAYERS * painter->columns * sizeof *painter->sums);
    if (*row == 't') {
        add_ticks(painter, named);
        add_states(painter, named);
    }
    for (size_t i = 0; *row != 't' && i < tracks->list.count; i++) {
        const struct pd_track *track = &tracks->list.items[i];
        if (*row == 'p' ? track->task->process == named->task->process
                        : *row == 'a' || pd_is_chosen_task(&painter->scope, track->task))
            add_ticks(painter, track);
    }
    pd_json_object(painter->json, NULL);
    put_layers(painter);
    put_arrows(painter, named);
    pd_json_end(painter->json);
    return pd_stop_check(tracks->selection->stop);
}

static perfdata_error *read_window(struct pd_question *question, struct painter *painter)
{
    TRY(pd_asked_number(question, "start", BIT(62), &painter->start));
    TRY(pd_asked_number(question, "step", BIT(62) / MOST_COLUMNS, &painter->step));
    TRY(pd_asked_number(question, "columns", MOST_COLUMNS, &painter->columns));
    if (!painter->step || !painter->columns)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "a timeline needs columns, and their length");
    painter->end = painter->start + painter->step * painter->columns;
    return pd_asked_filter(question, PD_SCOPE, &painter->scope);
}

perfdata_error *pd_answer_columns(const struct pd_answer *answer)
{
    AUTO(free_painter)
    struct painter painter = {.tracks = &answer->cached->tracks,
                              .matching_stacks = answer->cached->functions.matching_stacks,
                              .json = answer->json};
    const char *const *rows = NULL;
    painter.spreads = pd_asked(answer->question, "spread") && pd_is_time(answer->cached->selection);
    TRY(read_window(answer->question, &painter));
    TRY(pd_asked_list(answer->question, "row", &answer->question->arena, &rows));
    TRY_ALLOC(painter.sums = calloc(LAYERS * painter.columns, sizeof *painter.sums));
    pd_json_array(answer->json, "rows");
    for (size_t i = 0; rows && rows[i] && i < MOST_ROWS; i++)
        TRY(put_row(&painter, rows[i]));
    pd_json_end(answer->json);
    return NULL;
}

static perfdata_error *put_track(const struct pd_track *track, struct pd_strings *names,
                                 struct pd_json *json)
{
    const struct pd_task *task = track->task;
    uint32_t comm, process_comm;
    TRY(pd_strings_add(names, task->comm, &comm));
    TRY(pd_strings_add(names, task->process_comm, &process_comm));
    pd_json_integer(json, NULL, pd_known_or_minus_one(task->pid));
    pd_json_integer(json, NULL, pd_known_or_minus_one(task->tid));
    uint64_t record[] = {task->process,      comm,        process_comm,
                         track->first,       track->last, track->cost.period,
                         track->pauses.count};
    for (size_t i = 0; i < COUNT_OF(record); i++)
        pd_json_unsigned(json, NULL, record[i]);
    return NULL;
}

perfdata_error *pd_answer_tracks(const struct pd_answer *answer)
{
    const struct pd_tracks *tracks = &answer->cached->tracks;
    AUTO(pd_strings_free) struct pd_strings names = {0};
    pd_json_array(answer->json, "tracks");
    VEC_FOREACH (track, &tracks->list) {
        if (track->first > track->last)
            continue;
        pd_json_unsigned(answer->json, NULL, track - tracks->list.items);
        TRY(put_track(track, &names, answer->json));
    }
    pd_json_end(answer->json);
    pd_json_texts(answer->json, "names", names.list.items, names.list.count);
    return NULL;
}
