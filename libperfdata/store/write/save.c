#include "store/write/save.h"

#include "base/sort.h"
#include "model/event_names.h"
#include "store/write/function_totals.h"

#include <assert.h>

enum { LARGEST_PIECE = 1 << 20 }; /* of the packed profile, in a row */

static perfdata_error *write_samples(struct pd_index *index, struct pd_samples *samples)
{
    VEC_FOREACH (block, &samples->blocks)
        TRY(PD_WRITE(index->writer, PD_PACKS, index->ids,
                     (struct pd_pack_row){
                         .part = pd_integer(samples == &index->samples ? PD_PACK_SAMPLES
                                                                       : PD_PACK_INTERVALS),
                         .earliest_ns = pd_integer(block->earliest_ns),
                         .latest_ns = pd_integer(block->latest_ns),
                         .bytes = pd_blob(block->bytes.items, block->bytes.count),
                     }));
    pd_samples_free(samples);
    return NULL;
}

/* They are in the order of their numbers, which equal times keep. */
static perfdata_error *write_intervals(struct pd_index *index)
{
    AUTO_VEC VEC(struct pd_map_slot) by_time = {0};
    AUTO(pd_samples_free) struct pd_samples packed = {0};
    TRY(VEC_RESERVE_LARGE(&by_time, index->intervals.count));
    VEC_FOREACH (interval, &index->intervals)
        TRY(VEC_PUSH(&by_time,
                     (struct pd_map_slot){.key = interval->time_ns, .pointer = interval}));
    TRY(VEC_SORT(&by_time));
    VEC_FOREACH (next, &by_time) {
        TRY(pd_samples_add(&packed, next->pointer));
        if (!packed.room)
            TRY(write_samples(index, &packed));
    }
    return write_samples(index, &packed);
}

perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample)
{
    if (sample->wait.waker == PD_WAKER_INTERRUPT && sample->wait.waker_stack)
        TRY(pd_map_set(&index->interrupts, sample->wait.waker_stack, true));
    if (sample->wait.sleep == PD_SLEEP_UNINTERRUPTIBLE && sample->stack)
        TRY(pd_map_set(&index->uninterruptible, sample->stack, true));
    if (index->sink->recording->events.items[sample->event - 1].derived)
        return VEC_PUSH(&index->intervals, *sample);
    TRY(pd_samples_add(&index->samples, sample));
    return index->samples.room ? NULL : write_samples(index, &index->samples);
}

static perfdata_error *write_wakers(const struct pd_index *index)
{
    MAP_FOREACH (slot, &index->interrupts) {
        enum pd_waker waker =
            pd_waker_kind(&index->sink->recording->profile, PD_WAKER_INTERRUPT, slot->key);
        if (waker != PD_WAKER_INTERRUPT)
            TRY(PD_WRITE(
                index->writer, PD_WAKERS, index->ids,
                (struct pd_waker_row){.stack = pd_integer(slot->key), .waker = pd_integer(waker)}));
    }
    return NULL;
}

/* The view off_cpu takes an uninterruptible sleep for a disk's unless _wakers has its stack. */
static perfdata_error *write_sleeps(const struct pd_index *index)
{
    MAP_FOREACH (slot, &index->uninterruptible)
        if (!pd_map_get(&index->interrupts, slot->key) &&
            pd_awaited(&index->sink->recording->profile, slot->key) != PD_AWAITS_DISK)
            TRY(PD_WRITE(index->writer, PD_WAKERS, index->ids,
                         (struct pd_waker_row){.stack = pd_integer(slot->key)}));
    return NULL;
}

/* Once all frames have names. */
static perfdata_error *index_finish(struct pd_index *index, const struct pd_name_ids *names)
{
    TRY(write_samples(index, &index->samples));
    TRY(write_intervals(index));
    TRY(write_wakers(index));
    TRY(write_sleeps(index));
    AUTO_VEC pd_bytes bytes = {0};
    TRY(pd_pack_profile(&index->sink->recording->profile, names, &bytes));
    for (size_t at = 0; at < bytes.count; at += LARGEST_PIECE)
        TRY(PD_WRITE(
            index->writer, PD_PACKS, index->ids,
            (struct pd_pack_row){
                .part = pd_integer(PD_PACK_PROFILE),
                .bytes = pd_blob(bytes.items + at, MIN(bytes.count - at, (size_t)LARGEST_PIECE))}));
    return NULL;
}

static void index_free(struct pd_index *index)
{
    pd_map_free(&index->interrupts);
    pd_map_free(&index->uninterruptible);
    pd_samples_free(&index->samples);
    VEC_FREE(&index->intervals);
}

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids)
{
    static const enum pd_table tables[] = {PD_PACKS,    PD_SAMPLED, PD_PRESENCE, PD_TOTALS,
                                           PD_OVERLAPS, PD_CALLS,   PD_WAKERS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(pd_delete_rows(sql, tables[i], ids));
    return NULL;
}

#define SAVE(saver, table, ...) PD_WRITE((saver)->store->writer, table, &(saver)->ids, __VA_ARGS__)

/* What the writer's thread makes rows of. */
struct row_source {
    const struct pd_saver *saver;
    const struct pd_name_ids *ids;
    struct pd_function_totals *totals;
};

static perfdata_error *make_frame(const struct pd_profile *profile, uint32_t number,
                                  struct pd_row_output *output)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    bool is_absolute = pd_has_place(frame) && (frame->address || !frame->object);
    return PD_MAKE(output, PD_FRAMES,
                   (struct pd_frame_row){
                       .number = pd_integer(number),
                       .object = pd_nonzero(frame->object),
                       .kind = pd_integer(frame->inference << 2 | frame->kind),
                       .offset = PD_INTEGER_IF(frame->object, frame->offset),
                       .address = PD_INTEGER_IF(is_absolute, frame->address),
                       .placement = pd_integer(frame->placement),
                   });
}

static perfdata_error *save_identity(struct pd_saver *saver, const struct pd_object *object)
{
    const struct pd_mmap *first = &object->first;
    char mapped[PD_BUILD_ID_TEXT_SIZE], listed[PD_BUILD_ID_TEXT_SIZE];
    return SAVE(saver, PD_IDENTITIES,
                (struct pd_identity_row){
                    .object = pd_integer(object->id),
                    .time_ns = pd_nonzero(first->time),
                    .pid = pd_integer(first->pid),
                    .address = pd_integer(first->start),
                    .length = pd_integer(first->length),
                    .pgoff = pd_integer(first->pgoff),
                    .major = PD_INTEGER_IF(first->has_inode, first->major),
                    .minor = PD_INTEGER_IF(first->has_inode, first->minor),
                    .inode = PD_INTEGER_IF(first->has_inode, first->inode),
                    .generation = PD_INTEGER_IF(first->has_inode, first->generation),
                    .mapped_build_id = pd_string(pd_build_id_text(mapped, &first->build_id)),
                    .listed_build_id = pd_string(pd_build_id_text(listed, &object->listed)),
                    .anchor = pd_string(object->anchor),
                    .started_since = pd_integer(object->started_since),
                    .parent_pid = pd_nonzero(object->earlier_parent),
                });
}

/* Modules are named by way of the kernel, whether or not that has frames. */
static perfdata_error *save_object(struct pd_saver *saver, const struct pd_object *object)
{
    const struct pd_object_files *files = &object->files;
    char mapped[PD_BUILD_ID_TEXT_SIZE];
    TRY(SAVE(saver, PD_OBJECTS,
             (struct pd_object_row){
                 .number = pd_integer(object->id),
                 .path = pd_string(object->path),
                 .kind = pd_string(pd_object_kind_names[object->kind]),
                 .build_id = pd_string(files->build_id
                                           ?: pd_build_id_text(mapped, &object->first.build_id)),
                 .status = pd_string(files->sought ? pd_status_names[files->status] : NULL),
                 .file = pd_string(files->path),
                 .debug_file = pd_string(files->debug_path),
             }));
    return files->sought || object->kind == PD_OBJECT_KERNEL ? save_identity(saver, object) : NULL;
}

static perfdata_error *find_name_ids(struct pd_saver *saver, struct pd_name_ids *ids)
{
    const struct pd_profile *profile = &saver->recording.profile;
    struct pd_dictionary *dictionary = &saver->store->dictionary;
    TRY(VEC_EXTEND(&ids->functions, profile->functions.count));
    TRY(VEC_EXTEND(&ids->paths, profile->paths.list.count + 1));
    for (uint32_t i = 1; i < ids->functions.count; i++)
        TRY(pd_function_id(dictionary, pd_function_object(profile, i)->path,
                           &profile->functions.items[i], &ids->functions.items[i]));
    for (uint32_t i = 1; i < ids->paths.count; i++)
        TRY(pd_path_id(dictionary, pd_strings_get(&profile->paths, i), &ids->paths.items[i]));
    return NULL;
}

/* The start line is above the 32 bits of symbol_offset, where earlier releases do not look. */
static perfdata_error *make_locations(const struct pd_profile *profile,
                                      const struct pd_name_ids *ids, uint32_t number,
                                      struct pd_row_output *output)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location location = profile->locations.items[frame->first_location + level];
        TRY(PD_MAKE(output, PD_LOCATIONS,
                    (struct pd_location_row){
                        .frame = pd_integer(number),
                        .level = pd_integer(level),
                        .function_id = pd_integer(ids->functions.items[location.function]),
                        .path_id = pd_nonzero(ids->paths.items[location.file]),
                        .line = pd_nonzero(location.line),
                        .inlined = pd_integer(level + 1 < frame->levels),
                        .elf_address = pd_nonzero(frame->elf_address),
                        .symbol_offset =
                            pd_integer((uint64_t)location.start_line << 32 | frame->symbol_offset),
                    }));
    }
    return NULL;
}

static perfdata_error *make_frames(const void *context, struct pd_row_output *output)
{
    const struct row_source *source = context;
    const struct pd_profile *profile = &source->saver->recording.profile;
    size_t written = source->saver->frames_written;
    VEC_FOREACH (moved, &profile->moved_frames)
        if (*moved <= written)
            TRY(make_frame(profile, *moved, output));
    for (uint32_t i = written + 1; i < profile->frames.count; i++)
        TRY(make_frame(profile, i, output));
    for (uint32_t i = 1; i < profile->frames.count; i++)
        TRY(make_locations(profile, source->ids, i, output));
    return NULL;
}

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

static perfdata_error *make_interval(const struct pd_sample *interval, uint32_t frame,
                                     struct pd_row_output *output)
{
    const struct pd_wait *wait = &interval->wait;
    struct pd_sample_row row = row_of(interval, frame);
    TRY(PD_MAKE(output, PD_INTERVALS, row));
    unsigned marks = (wait->is_unfinished ? PD_MARK_UNFINISHED : 0) |
                     (wait->follows_gap ? PD_MARK_FOLLOWS_GAP : 0);
    if (!marks && (wait->sleep == PD_SLEEP_PREEMPTED || (!wait->sleep && !wait->is_divided)))
        return NULL;
    return PD_MAKE(
        output, PD_WAKEUPS,
        (struct pd_wakeup_row){.interval = pd_integer(interval->number),
                               .sleep = pd_integer(wait->sleep),
                               .runnable_ns = PD_INTEGER_IF(wait->is_divided, wait->runnable_ns),
                               .waker = pd_integer(wait->waker | marks),
                               .task = pd_nonzero(wait->waker_task),
                               .stack = pd_nonzero(wait->waker_stack)});
}

static perfdata_error *make_intervals(const void *context, struct pd_row_output *output)
{
    const struct pd_saver *saver = ((const struct row_source *)context)->saver;
    const struct pd_stack *stacks = saver->recording.profile.stacks.items;
    VEC_FOREACH (interval, &saver->index.intervals)
        TRY(make_interval(interval, stacks[interval->stack].frame, output));
    return NULL;
}

static perfdata_error *make_totals(const void *context, struct pd_row_output *output)
{
    return pd_function_totals_write(((const struct row_source *)context)->totals, output);
}

static perfdata_error *order(struct pd_saver *saver, pd_row_maker *make, struct row_source source)
{
    struct row_source *copy = malloc(sizeof *copy);
    TRY_ALLOC(copy);
    *copy = source;
    return pd_writer_make(saver->store->writer, &saver->ids, make, copy);
}

static perfdata_error *save_all(struct pd_saver *saver, struct row_source source)
{
    const struct pd_profile *profile = &saver->recording.profile;
    saver->ids.in[PD_FRAMES].count = (int64_t)profile->frames.count - 1;
    TRY(VEC_SORT(&saver->index.intervals));
    if (saver->has_new_intervals)
        TRY(order(saver, make_intervals, source));
    TRY(order(saver, make_frames, source));
    VEC_FOREACH (object, &profile->objects.list)
        TRY(save_object(saver, *object));
    TRY(index_finish(&saver->index, source.ids));
    return order(saver, make_totals, source);
}

static perfdata_error *pd_save_names(struct pd_saver *saver)
{
    AUTO(pd_name_ids_free) struct pd_name_ids ids = {0};
    AUTO(pd_function_totals_free) struct pd_function_totals *totals = NULL;
    TRY(find_name_ids(saver, &ids));
    TRY(pd_function_totals_start(&saver->sink, &ids, &saver->ids, saver->store->jobs, &totals));
    perfdata_error *error =
        save_all(saver, (struct row_source){.saver = saver, .ids = &ids, .totals = totals});
    return pd_first_error(error, pd_writer_wait(saver->store->writer));
}

enum { SAMPLES_IN_QUEUE = 1024, STACKS_IN_QUEUE = 1 << 13 };

static perfdata_error *save_row(struct pd_sink *sink, enum pd_row_kind kind,
                                const struct pd_value *values)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const struct pd_table_shape *shape = &pd_tables[pd_row_tables[kind]];
    struct pd_value row[PD_MOST_COLUMNS];
    if (kind == PD_ROW_HEADER && saver->store->drops_command_line &&
        pd_starts_with(pd_string_of(((const struct pd_header_row *)values)->name) ?: "",
                       "command_line"))
        return NULL;
    if (kind == PD_ROW_FIELDS)
        return pd_fields_add(&saver->store->fields, &saver->ids,
                             (const struct pd_fields_row *)values);
    if (kind == PD_ROW_COMMAND && saver->store->drops_command_line)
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
    return pd_writer_add(saver->store->writer, pd_row_tables[kind], &saver->ids, row);
}

/* Samples on their way to the writer, each with its innermost frame. */
struct pd_sample_queue {
    size_t count;
    struct pd_sample samples[SAMPLES_IN_QUEUE];
    uint32_t frames[SAMPLES_IN_QUEUE];
};

static perfdata_error *make_sample_rows(const void *context, struct pd_row_output *output)
{
    const struct pd_sample_queue *queue = context;
    for (size_t i = 0; i < queue->count; i++) {
        struct pd_sample_row row = row_of(&queue->samples[i], queue->frames[i]);
        TRY(PD_MAKE(output, PD_SAMPLES, row));
    }
    return NULL;
}

static perfdata_error *save_queue(struct pd_saver *saver)
{
    if (!saver->queue)
        return NULL;
    return pd_writer_make(saver->store->writer, &saver->ids, make_sample_rows, TAKE(saver->queue));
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
    if (saver->recording.events.items[sample->event - 1].derived) {
        int64_t *count = &saver->ids.in[PD_INTERVALS].count;
        *count = MAX(*count, sample->number);
        saver->has_new_intervals = true;
        return NULL;
    }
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

static perfdata_error *make_stack_rows(const void *context, struct pd_row_output *output)
{
    const struct stack_queue *queue = context;
    for (size_t i = 0; i < queue->count; i++)
        TRY(PD_MAKE(output, PD_STACKS,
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
    TRY(pd_fields_flush(&saver->store->fields, &saver->ids));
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

perfdata_error *pd_saver_reserve_ids(struct pd_saver *saver, enum pd_table table)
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
        TRY(save_row(sink, PD_ROW_HEADER,
                     (struct pd_value[]){pd_string(PD_OMITTED_HEADER), pd_string("command_line")}));
    }
    TRY(SAVE(saver, PD_RECORDINGS, row));
    for (uint32_t i = 1; i <= saver->recording.events.count; i++)
        TRY(save_event(saver, i));
    for (enum pd_table table = PD_RECORDINGS; table <= PD_LAST_NUMBERED; table++)
        TRY(pd_saver_reserve_ids(saver, table));
    return NULL;
}

perfdata_error *pd_saver_begin(struct pd_saver *saver, struct pd_store *store)
{
    *saver = (struct pd_saver){
        .sink = {.row = save_row,
                 .sample = save_sample,
                 .grown = save_growth,
                 .named = save_names,
                 .finish = save_description,
                 .recording = &saver->recording,
                 .sums_aside = store->jobs > 1},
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
    index_free(&saver->index);
    pd_sink_free(&saver->sink);
    pd_recording_free(&saver->recording);
}
