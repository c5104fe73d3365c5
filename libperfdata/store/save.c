#include "store/save.h"

#include "model/event_names.h"
#include "store/save_names.h"

#include <assert.h>

enum { SAMPLES_IN_QUEUE = 1024, STACKS_IN_QUEUE = 1 << 13 };

#define SAVE(saver, table, ...) PD_WRITE((saver)->store->writer, table, &(saver)->ids, __VA_ARGS__)

static perfdata_error *save_fact(struct pd_sink *sink, enum pd_fact kind,
                                 const struct pd_value *values)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const struct pd_table_shape *shape = &pd_tables[pd_fact_tables[kind]];
    struct pd_value row[PD_MOST_COLUMNS];
    if (kind == PD_FACT_HEADER && saver->store->drops_command_line &&
        pd_starts_with(pd_string_of(((const struct pd_header_fact *)values)->name) ?: "",
                       "command_line"))
        return NULL;
    for (size_t i = 0; i < shape->column_count; i++) {
        enum pd_table shared = shape->columns[i].refers_to;
        int64_t id = 0;
        if (shared == PD_PATHS)
            TRY(pd_path_id(&saver->store->dictionary, pd_string_of(values[i]), &id));
        if (shared == PD_CONTENTS)
            TRY(pd_content_id(&saver->store->dictionary, values[i], &id));
        row[i] = shared == PD_PATHS || shared == PD_CONTENTS ? pd_nonzero(id) : values[i];
    }
    return pd_writer_add(saver->store->writer, pd_fact_tables[kind], &saver->ids, row);
}

/* Samples on their way to the writer, each with its innermost frame. */
struct pd_sample_queue {
    size_t count;
    struct pd_sample samples[SAMPLES_IN_QUEUE];
    uint32_t frames[SAMPLES_IN_QUEUE];
};

static inline struct pd_sample_row row_of(const struct pd_sample *sample, uint32_t frame)
{
    return (struct pd_sample_row){
        .number = pd_integer(sample->number),
        .event = pd_integer(sample->event),
        .time_ns = PD_INTEGER_IF(sample->time_ns != PD_UNKNOWN, sample->time_ns),
        .task = pd_nonzero(sample->task),
        .cpu = PD_INTEGER_IF(sample->cpu >= 0, sample->cpu),
        .period = pd_integer(sample->period),
        .ip = PD_INTEGER_IF(sample->has_ip, sample->ip),
        .frame = pd_nonzero(frame),
        .stack = pd_nonzero(sample->stack),
        .end = pd_integer(sample->end),
        .preempted = pd_integer(pd_was_runnable(sample->wait.sleep) ? sample->wait.sleep : 0),
    };
}

static perfdata_error *make_sample_rows(const void *context, struct pd_making *making)
{
    const struct pd_sample_queue *queue = context;
    for (size_t i = 0; i < queue->count; i++) {
        struct pd_sample_row row = row_of(&queue->samples[i], queue->frames[i]);
        TRY(PD_MAKE(making, PD_SAMPLES, row));
    }
    return NULL;
}

static perfdata_error *save_queue(struct pd_saver *saver)
{
    if (!saver->queue)
        return NULL;
    return pd_writer_make(saver->store->writer, &saver->ids, make_sample_rows, TAKE(saver->queue));
}

static perfdata_error *save_interval(struct pd_saver *saver, const struct pd_sample *sample, uint32_t frame)
{
    const struct pd_wait *wait = &sample->wait;
    TRY(SAVE(saver, PD_INTERVALS, row_of(sample, frame)));
    unsigned marks = (wait->is_unfinished ? PD_MARK_UNFINISHED : 0) |
                     (wait->follows_gap ? PD_MARK_FOLLOWS_GAP : 0);
    if (!marks && (wait->sleep == PD_SLEEP_PREEMPTED || (!wait->sleep && !wait->is_divided)))
        return NULL;
    return SAVE(
        saver, PD_WAKEUPS,
        (struct pd_wakeup_row){.interval = pd_integer(sample->number),
                               .sleep = pd_integer(wait->sleep),
                               .runnable_ns = PD_INTEGER_IF(wait->is_divided, wait->runnable_ns),
                               .waker = pd_integer(wait->waker | marks),
                               .task = pd_nonzero(wait->waker_task),
                               .stack = pd_nonzero(wait->waker_stack)});
}

static perfdata_error *save_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    uint32_t frame = saver->recording.profile.stacks.items[sample->stack].frame;
    TRY(pd_index_add(&saver->index, sample));
    if (sample->count)
        return SAVE(saver, PD_WEIGHTS,
                    (struct pd_weight_row){.event = pd_integer(sample->event),
                                           .task = pd_nonzero(sample->task),
                                           .stack = pd_nonzero(sample->stack),
                                           .samples = pd_integer(sample->count),
                                           .period = pd_integer(sample->period)});
    if (saver->recording.events.items[sample->event - 1].derived)
        return save_interval(saver, sample, frame);
    if (sample->number != ++saver->ids.in[PD_SAMPLES].count)
        return pd_damaged("rows of %s are missing", "_samples");
    if (!saver->queue) {
        TRY_ALLOC(saver->queue = malloc(sizeof *saver->queue));
        saver->queue->count = 0;
    }
    saver->queue->frames[saver->queue->count] = frame;
    saver->queue->samples[saver->queue->count++] = *sample;
    return saver->queue->count < SAMPLES_IN_QUEUE ? NULL : save_queue(saver);
}

/* Stacks on their way to the writer. */
struct stack_queue {
    size_t first, count;
    struct pd_stack items[];
};

static perfdata_error *make_stack_rows(const void *context, struct pd_making *making)
{
    const struct stack_queue *queue = context;
    for (size_t i = 0; i < queue->count; i++)
        TRY(PD_MAKE(making, PD_STACKS,
                    (struct pd_stack_row){.number = pd_integer(queue->first + i),
                                          .parent = pd_nonzero(queue->items[i].parent),
                                          .frame = pd_integer(queue->items[i].frame)}));
    return NULL;
}

static perfdata_error *save_growth(struct pd_sink *sink)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const pd_stacks *stacks = &saver->recording.profile.stacks;
    for (size_t first; (first = saver->ids.in[PD_STACKS].count + 1) < stacks->count;) {
        size_t count = MIN(stacks->count - first, (size_t)STACKS_IN_QUEUE);
        struct stack_queue *queue = malloc(sizeof *queue + count * sizeof *queue->items);
        TRY_ALLOC(queue);
        *queue = (struct stack_queue){.first = first, .count = count};
        memcpy(queue->items, &stacks->items[first], count * sizeof *queue->items);
        saver->ids.in[PD_STACKS].count += (int64_t)count;
        TRY(pd_writer_make(saver->store->writer, &saver->ids, make_stack_rows, queue));
    }
    return NULL;
}

static perfdata_error *save_names(struct pd_sink *sink)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    TRY(save_queue(saver));
    TRY(save_growth(sink));
    return pd_save_names(saver);
}

static perfdata_error *save_event(struct pd_saver *saver, uint32_t number)
{
    const struct pd_event *event = &saver->recording.events.items[number - 1];
    const char *plain_name = pd_event_plain_name(&saver->recording.texts.arena, event->name);
    TRY_ALLOC(plain_name);
    return SAVE(saver, PD_EVENTS,
                (struct pd_event_row){
                    .number = pd_integer(number),
                    .name = pd_string(event->name),
                    .unit = pd_string(pd_event_unit(event)),
                    .derived = pd_integer(event->derived),
                    .type = event->type,
                    .config = event->config,
                    .frequency = event->frequency,
                    .fixed_period = event->fixed_period,
                    .leader = pd_nonzero(event->leader),
                    .unwind = pd_string(event->unwind),
                    .samples = pd_integer(event->cost.samples),
                    .period = pd_integer(event->cost.period),
                    .plain_name = pd_string(plain_name),
                    .print_format = pd_string(event->print_format),
                });
}

perfdata_error *pd_saver_claim(struct pd_saver *saver, enum pd_table table)
{
    struct pd_id_range range = saver->ids.in[table];
    saver->store->last_ids[table] = range.base + range.count;
    if (table == PD_RECORDINGS)
        return NULL;
    return SAVE(saver, PD_RANGES,
                (struct pd_range_row){.table = pd_string(pd_tables[table].name),
                                      .first_id = pd_integer(range.base + 1),
                                      .last_id = pd_integer(range.base + range.count)});
}

static perfdata_error *save_description(struct pd_sink *sink)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    struct {
        struct pd_value number;
        struct pd_description description;
    } row = {.number = pd_integer(1), .description = saver->recording.description};
    static_assert(PD_VALUES_IN(row) == PD_MOST_COLUMNS, "_recordings is the widest table");
    if (saver->store->drops_command_line && row.description.command_line.type) {
        row.description.command_line = (struct pd_value){0};
        TRY(save_fact(
            sink, PD_FACT_HEADER,
            (struct pd_value[]){pd_string(PD_OMITTED_HEADER), pd_string("command_line")}));
    }
    TRY(SAVE(saver, PD_RECORDINGS, row));
    for (uint32_t i = 1; i <= saver->recording.events.count; i++)
        TRY(save_event(saver, i));
    for (enum pd_table table = PD_RECORDINGS; table <= PD_LAST_NUMBERED; table++)
        TRY(pd_saver_claim(saver, table));
    return NULL;
}

perfdata_error *pd_saver_begin(struct pd_saver *saver, struct pd_store *store)
{
    *saver = (struct pd_saver){
        .sink = {.fact = save_fact,
                 .sample = save_sample,
                 .grown = save_growth,
                 .named = save_names,
                 .finish = save_description,
                 .recording = &saver->recording,
                 .weighs_aside = store->jobs > 1},
        .store = store,
        .index = {.writer = store->writer, .ids = &saver->ids, .sink = &saver->sink},
    };
    for (enum pd_table table = PD_RECORDINGS; table <= PD_LAST_NUMBERED; table++)
        saver->ids.in[table].base = store->last_ids[table];
    saver->recording.id = pd_recording_id(&saver->ids);
    return pd_profile_init(&saver->recording.profile);
}

void pd_saver_free(struct pd_saver *saver)
{
    free(TAKE(saver->queue));
    pd_index_free(&saver->index);
    pd_sink_free(&saver->sink);
    pd_recording_free(&saver->recording);
}
