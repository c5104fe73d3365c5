#include "store/save.h"

#include "model/event_names.h"
#include "store/census.h"

#include <assert.h>

enum { LONGEST_QUEUE = 2048 };

#define SAVE(saver, table, ...) PD_WRITE((saver)->store->writer, table, &(saver)->ids, __VA_ARGS__)

static perfdata_error *save_fact(struct pd_sink *sink, enum pd_fact kind,
                                 const struct pd_value *values)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const struct pd_table_shape *shape = &pd_tables[pd_fact_tables[kind]];
    struct pd_value row[PD_MOST_COLUMNS];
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

struct pd_queued_sample {
    struct pd_sample sample;
    uint32_t frame; /* the innermost */
};

static void make_sample_row(const void *item, int64_t number, struct pd_value *row)
{
    const struct pd_queued_sample *queued = item;
    const struct pd_sample *sample = &queued->sample;
    *(struct pd_sample_row *)row = (struct pd_sample_row){
        .number = pd_integer(number),
        .event = pd_integer(sample->event),
        .time_ns = PD_INTEGER_IF(sample->time_ns != PD_UNKNOWN, sample->time_ns),
        .task = pd_nonzero(sample->task),
        .cpu = PD_INTEGER_IF(sample->cpu >= 0, sample->cpu),
        .period = pd_integer(sample->period),
        .ip = PD_INTEGER_IF(sample->has_ip, sample->ip),
        .frame = pd_nonzero(queued->frame),
        .stack = pd_nonzero(sample->stack),
        .end = pd_integer(sample->end),
        .preempted = pd_integer(pd_was_runnable(sample->wait.sleep) ? sample->wait.sleep : 0),
    };
}

static perfdata_error *save_queue(struct pd_saver *saver)
{
    struct pd_items items = {.items = saver->queue.items,
                             .count = saver->queue.count,
                             .item_size = sizeof *saver->queue.items,
                             .make_row = make_sample_row};
    saver->queue.count = 0;
    return pd_writer_add_items(saver->store->writer, PD_SAMPLES, &saver->ids, items);
}

static perfdata_error *save_interval(struct pd_saver *saver, const struct pd_queued_sample *queued)
{
    const struct pd_wait *wait = &queued->sample.wait;
    struct pd_value row[PD_MOST_COLUMNS];
    make_sample_row(queued, queued->sample.number, row);
    TRY(pd_writer_add(saver->store->writer, PD_INTERVALS, &saver->ids, row));
    if (wait->sleep == PD_SLEEP_PREEMPTED || (!wait->sleep && !wait->is_divided))
        return NULL;
    return SAVE(
        saver, PD_WAKEUPS,
        (struct pd_wakeup_row){.interval = pd_integer(queued->sample.number),
                               .sleep = pd_integer(wait->sleep),
                               .runnable_ns = PD_INTEGER_IF(wait->is_divided, wait->runnable_ns),
                               .waker = pd_integer(wait->waker),
                               .task = pd_nonzero(wait->waker_task),
                               .stack = pd_nonzero(wait->waker_stack)});
}

static perfdata_error *save_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    struct pd_queued_sample queued = {
        .sample = *sample, .frame = saver->recording.profile.stacks.items[sample->stack].frame};
    TRY(pd_index_add(&saver->index, sample));
    if (sample->count)
        return SAVE(saver, PD_WEIGHTS,
                    (struct pd_weight_row){.event = pd_integer(sample->event),
                                           .task = pd_nonzero(sample->task),
                                           .stack = pd_nonzero(sample->stack),
                                           .samples = pd_integer(sample->count),
                                           .period = pd_integer(sample->period)});
    if (saver->recording.events.items[sample->event - 1].derived)
        return save_interval(saver, &queued);
    if (sample->number != saver->ids.in[PD_SAMPLES].count + (int64_t)saver->queue.count + 1)
        return pd_damaged("rows of %s are missing", "_samples");
    TRY(VEC_PUSH(&saver->queue, queued));
    return saver->queue.count < LONGEST_QUEUE ? NULL : save_queue(saver);
}

static perfdata_error *save_frame(struct pd_saver *saver, uint32_t number)
{
    const struct pd_frame *frame = &saver->recording.profile.frames.items[number];
    bool is_absolute = frame->kind != PD_FRAME_LABEL && (frame->address || !frame->object);
    return SAVE(saver, PD_FRAMES,
                (struct pd_frame_row){
                    .number = pd_integer(number),
                    .object = pd_nonzero(frame->object),
                    .kind = pd_integer(frame->kind),
                    .offset = PD_INTEGER_IF(frame->object, frame->offset),
                    .address = PD_INTEGER_IF(is_absolute, frame->address),
                    .placement = pd_integer(frame->placement),
                });
}

static void make_stack_row(const void *item, int64_t number, struct pd_value *row)
{
    const struct pd_stack *stack = item;
    *(struct pd_stack_row *)row = (struct pd_stack_row){.number = pd_integer(number),
                                                        .parent = pd_nonzero(stack->parent),
                                                        .frame = pd_integer(stack->frame)};
}

static perfdata_error *save_growth(struct pd_sink *sink)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const struct pd_profile *profile = &saver->recording.profile;
    size_t next = saver->ids.in[PD_STACKS].count + 1;
    return pd_writer_add_items(saver->store->writer, PD_STACKS, &saver->ids,
                               (struct pd_items){.items = &profile->stacks.items[next],
                                                 .count = profile->stacks.count - next,
                                                 .item_size = sizeof(struct pd_stack),
                                                 .make_row = make_stack_row});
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

static perfdata_error *save_locations(struct pd_saver *saver, const struct pd_name_ids *ids,
                                      uint32_t number)
{
    const struct pd_profile *profile = &saver->recording.profile;
    const struct pd_frame *frame = &profile->frames.items[number];
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location location = profile->locations.items[frame->first_location + level];
        TRY(SAVE(saver, PD_LOCATIONS,
                 (struct pd_location_row){
                     .frame = pd_integer(number),
                     .level = pd_integer(level),
                     .function_id = pd_integer(ids->functions.items[location.function]),
                     .path_id = pd_nonzero(ids->paths.items[location.file]),
                     .line = pd_nonzero(location.line),
                     .inlined = pd_integer(level + 1 < frame->levels),
                     .elf_address = pd_nonzero(frame->elf_address),
                     .symbol_offset = pd_integer(frame->symbol_offset),
                 }));
    }
    return NULL;
}

static perfdata_error *save_names(struct pd_sink *sink)
{
    struct pd_saver *saver = (struct pd_saver *)sink;
    const struct pd_profile *profile = &saver->recording.profile;
    AUTO(pd_name_ids_free) struct pd_name_ids ids = {0};
    AUTO(pd_census_free) struct pd_census *census = NULL;
    TRY(save_queue(saver));
    TRY(save_growth(sink));
    TRY(find_name_ids(saver, &ids));
    TRY(pd_census_start(sink, &ids, &saver->ids, saver->store->jobs, &census));
    VEC_FOREACH (moved, &profile->moved_frames)
        if (*moved <= saver->frames_written)
            TRY(save_frame(saver, *moved));
    while (saver->frames_written + 1 < profile->frames.count)
        TRY(save_frame(saver, ++saver->frames_written));
    VEC_FOREACH (object, &profile->objects.list)
        TRY(save_object(saver, *object));
    for (uint32_t i = 1; i < profile->frames.count; i++)
        TRY(save_locations(saver, &ids, i));
    TRY(pd_index_finish(&saver->index, &ids));
    return pd_census_write(census, saver->store->writer);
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
                 .recording = &saver->recording},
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
    VEC_FREE(&saver->queue);
    pd_index_free(&saver->index);
    pd_sink_free(&saver->sink);
    pd_recording_free(&saver->recording);
}
