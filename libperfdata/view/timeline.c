/* The rows of the timeline that are on the screen, as sums for each column.
 *
 * A row is "all", "chosen" (the threads of the question's scope), "pN" (the process of track N) or
 * "tN". Without "spread", a column has the same samples as a filter with its times. */
#include "base/sort.h"
#include "export/flame.h"
#include "model/pattern.h"
#include "view/answer.h"

enum { MOST_COLUMNS = 1 << 18, MOST_ROWS = 512, COLUMNS_FOR_AN_ARROW = 6, SPREAD_COLUMNS = 8 };

/* The first layers are the cost of each kind of code. */
enum layer { SAMPLES = PD_FLAME_KINDS, MATCHED, BLOCKED, RUNNABLE, WAKEUPS, MARKS, SPANS, LAYERS };

static const char *const layer_names[] = {"samples", "matched", "blocked", "runnable",
                                          "wakeups", "marks",   "spans"};

struct painter {
    const struct pd_tracks *tracks;
    const bool *matching_stacks; /* may be NULL */
    struct perfdata_filter scope;
    uint64_t start, step, columns, end;
    bool spreads; /* a sample of time covers its period, so that few samples make a smooth graph */
    uint64_t *sums; /* layer after layer */
    bool *in_row;   /* by track */
    struct pd_json *json;
};

static void free_painter(struct painter *painter)
{
    pd_filter_free(&painter->scope);
    free(painter->sums);
    free(painter->in_row);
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
            uint64_t length = MIN(tick.period, BIT(62));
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

/* A column has the most that was resident in it, and the part of that which matches. */
static void add_memory(const struct painter *painter)
{
    const struct pd_memory_change *change = painter->tracks->memory.items,
                                  *end = change + painter->tracks->memory.count;
    int64_t bytes = 0, matched = 0;
    for (uint64_t column = 0, time = painter->start; column < painter->columns;) {
        for (; change < end && change->time <= time; change++) {
            bool matches = painter->matching_stacks && painter->matching_stacks[change->stack];
            bytes += painter->in_row[change->track] ? change->bytes : 0;
            matched += painter->in_row[change->track] && matches ? change->bytes : 0;
        }
        if (bytes > (int64_t)*sum_at(painter, PD_FLAME_USER, column)) {
            *sum_at(painter, PD_FLAME_USER, column) = bytes;
            *sum_at(painter, MATCHED, column) = matched;
        }
        uint64_t next = painter->start + (column + 1) * painter->step;
        time = change < end ? MIN(change->time, next) : next;
        column += time == next;
    }
}

/* Those that are long enough to tell apart are listed, and the rest make a layer. */
static void put_spans(const struct painter *painter, const struct pd_track *track)
{
    enum { COLUMNS_FOR_A_BAR = 2 };
    uint64_t listed = 0;
    pd_json_array(painter->json, "bars");
    VEC_FOREACH (span, &track->spans) {
        if (span->time >= painter->end || span->time + span->length < painter->start)
            continue;
        if (span->length < COLUMNS_FOR_A_BAR * painter->step || ++listed > painter->columns) {
            add_span(painter, SPANS, span->time, MAX(span->length, 1));
            continue;
        }
        pd_json_object(painter->json, NULL);
        pd_json_unsigned(painter->json, "time", span->time);
        pd_json_unsigned(painter->json, "length", span->length);
        pd_json_text(painter->json, "name", span->name);
        pd_json_end(painter->json);
    }
    pd_json_end(painter->json);
}

static uint64_t cost_at(const struct painter *painter, uint64_t column)
{
    uint64_t cost = 0;
    for (int kind = 0; kind < PD_FLAME_KINDS; kind++)
        cost += *sum_at(painter, kind, column);
    return cost;
}

/* Adds all tracks, and says which has most of the critical path in each column; or -1. */
static perfdata_error *put_path(const struct painter *painter)
{
    AUTO_FREE struct leader {
        uint64_t before, most;
        int64_t track;
    } *leaders = calloc(painter->columns, sizeof *leaders);
    TRY_ALLOC(leaders);
    VEC_FOREACH (track, &painter->tracks->list) {
        add_ticks(painter, track);
        for (uint64_t column = 0; track->ticks.count && column < painter->columns; column++) {
            struct leader *leader = &leaders[column];
            uint64_t own = cost_at(painter, column) - leader->before;
            leader->before += own;
            leader->track =
                own > leader->most ? track - painter->tracks->list.items : leader->track;
            leader->most = MAX(leader->most, own);
        }
    }
    pd_json_array(painter->json, "path");
    for (uint64_t column = 0; column < painter->columns; column++)
        pd_json_integer(painter->json, NULL, leaders[column].most ? leaders[column].track : -1);
    pd_json_end(painter->json);
    return NULL;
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
    pd_json_object(painter->json, NULL);
    if (*row == 't') {
        add_states(painter, named);
        put_spans(painter, named);
    }
    for (size_t i = 0; i < tracks->list.count; i++) {
        const struct pd_task *task = tracks->list.items[i].task;
        painter->in_row[i] = *row == 't' ? i == number
                             : *row == 'p'
                                 ? task->process == named->task->process
                                 : *row == 'a' || pd_is_chosen_task(&painter->scope, task);
    }
    if (tracks->selection->choice.is_resident)
        add_memory(painter);
    else if (*row == 'a' && tracks->selection->choice.is_elapsed)
        TRY(put_path(painter));
    else
        for (size_t i = 0; i < tracks->list.count; i++)
            if (painter->in_row[i])
                add_ticks(painter, &tracks->list.items[i]);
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
    TRY_ALLOC(painter.in_row = calloc(painter.tracks->list.count + 1, sizeof(bool)));
    pd_json_array(answer->json, "rows");
    for (size_t i = 0; rows && rows[i] && i < MOST_ROWS; i++)
        TRY(put_row(&painter, rows[i]));
    pd_json_end(answer->json);
    return NULL;
}
