#include "store/read/read.h"

#include "base/sort.h"

enum { DEEPEST_STACK = UINT16_MAX };

/* Ids are unique, so if a range has as many rows as ids, the nth row has the nth id. */
static perfdata_error *check_count(const struct pd_stored *stored, enum pd_table table,
                                   size_t count)
{
    if ((int64_t)count == stored->ids.in[table].count)
        return NULL;
    return pd_damaged("rows of %s are missing", pd_tables[table].name);
}

static perfdata_error *require(struct pd_value number, const char *what)
{
    return number.type ? NULL : pd_damaged("a %s is missing", what);
}

static perfdata_error *keep_text(const struct pd_stored *stored, struct pd_value value,
                                 const char **text)
{
    *text = pd_string_of(value);
    return pd_strings_intern_valid(&stored->recording->texts, text);
}

static struct pd_value integer_or_null(struct pd_value value)
{
    return PD_INTEGER_IF(value.type == PD_INTEGER, value.integer);
}

/* The place of `value` among `count` names; `otherwise` if it is none of them. */
static int choice_of(struct pd_value value, const char *const *names, int count, int otherwise)
{
    while (count-- && !pd_same_text(pd_string_of(value), names[count]))
        continue;
    return count < 0 ? otherwise : count;
}

static perfdata_error *read_description(void *context, const struct pd_value *row)
{
    const struct pd_stored *stored = context;
    struct pd_value values[PD_VALUES_IN(struct pd_description)];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *text;
        TRY(keep_text(stored, row[1 + i], &text));
        values[i] = text ? pd_string(text) : integer_or_null(row[1 + i]);
    }
    memcpy(&stored->recording->description, values, sizeof values);
    stored->recording->id = pd_recording_id(&stored->ids);
    return NULL;
}

static perfdata_error *read_event(void *context, const struct pd_value *values)
{
    const struct pd_stored *stored = context;
    const struct pd_event_row *row = (const void *)values;
    struct pd_event event = {
        .is_time = pd_same_text(pd_string_of(row->unit), "nanoseconds"),
        .derived = pd_integer_of(row->derived),
        .type = integer_or_null(row->type),
        .config = integer_or_null(row->config),
        .frequency = integer_or_null(row->frequency),
        .fixed_period = integer_or_null(row->fixed_period),
        .leader = pd_integer_of(row->leader),
        .cost = {.samples = pd_integer_of(row->samples), .period = pd_integer_of(row->period)},
    };
    TRY(keep_text(stored, pd_string(pd_string_of(row->name) ?: ""), &event.name));
    TRY(keep_text(stored, row->unwind, &event.unwind));
    TRY(keep_text(stored, row->print_format, &event.print_format));
    return VEC_PUSH(&stored->recording->events, event);
}

static perfdata_error *read_object(void *context, const struct pd_value *values)
{
    const struct pd_stored *stored = context;
    const struct pd_object_row *row = (const void *)values;
    struct pd_object model = {
        .kind = choice_of(row->kind, pd_object_kind_names, PD_OBJECT_KINDS, PD_OBJECT_USER),
        .files.sought = row->status.type,
        .files.status = choice_of(row->status, pd_status_names, PD_STATUSES, PD_MISSING),
    };
    TRY(keep_text(stored, pd_string(pd_string_of(row->path) ?: ""), &model.first.path));
    TRY(keep_text(stored, row->build_id, &model.files.build_id));
    TRY(keep_text(stored, row->file, &model.files.path));
    TRY(keep_text(stored, row->debug_file, &model.files.debug_path));
    const struct pd_object *object;
    return pd_objects_add(&stored->recording->profile.objects, &model, &object);
}

perfdata_error *pd_read_outline(struct pd_stored *stored, int64_t recording_id)
{
    struct pd_recording *recording = stored->recording;
    int64_t exists = 0;
    TRY(pd_sql_integer(stored->sql, &exists, "SELECT 1 FROM _recordings WHERE id = %lld",
                       (long long)recording_id));
    if (!exists)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "recording %lld was removed meanwhile; choose another",
                        (long long)recording_id);
    TRY(pd_read_ids(stored->sql, recording_id, &stored->ids));
    TRY(pd_read_rows_again(stored->sql, stored->readers, PD_RECORDINGS, &stored->ids,
                           read_description, stored));
    TRY(pd_read_rows_again(stored->sql, stored->readers, PD_EVENTS, &stored->ids, read_event,
                           stored));
    TRY(check_count(stored, PD_EVENTS, recording->events.count));
    TRY(pd_read_rows_again(stored->sql, stored->readers, PD_OBJECTS, &stored->ids, read_object,
                           stored));
    return check_count(stored, PD_OBJECTS, recording->profile.objects.list.count);
}

static perfdata_error *read_identity(void *context, const struct pd_value *values)
{
    const struct pd_stored *stored = context;
    const struct pd_identity_row *row = (const void *)values;
    struct pd_object *object =
        stored->recording->profile.objects.list.items[row->object.integer - 1];
    object->first = (struct pd_mmap){
        .pid = (int32_t)pd_integer_of(row->pid),
        .time = pd_integer_of(row->time_ns),
        .start = pd_integer_of(row->address),
        .length = pd_integer_of(row->length),
        .pgoff = pd_integer_of(row->pgoff),
        .path = object->path,
        .executable = true,
        .has_inode = row->inode.type,
        .major = pd_integer_of(row->major),
        .minor = pd_integer_of(row->minor),
        .inode = pd_integer_of(row->inode),
        .generation = pd_integer_of(row->generation),
        .build_id = pd_parse_build_id(pd_string_of(row->mapped_build_id)),
    };
    object->listed = pd_parse_build_id(pd_string_of(row->listed_build_id));
    object->started_since = pd_integer_of(row->started_since);
    object->earlier_parent = (int32_t)pd_integer_of(row->parent_pid);
    return keep_text(stored, row->anchor, &object->anchor);
}

perfdata_error *pd_read_identities(const struct pd_stored *stored)
{
    return pd_read_rows(stored->sql, PD_IDENTITIES, &stored->ids, false, read_identity,
                        (void *)stored);
}

struct shared_id {
    uint64_t id;
    uint32_t number, object;
};

/* Numbers the shared ids that a recording uses: as they are met, and then again in their order. */
struct numbering {
    struct pd_map numbers;
    VEC(struct shared_id) met;
    VEC(uint32_t) final; /* by the first number */
};

struct profile_reader {
    struct pd_profile *profile;
    struct numbering functions, paths;
    VEC(uint16_t) depths; /* of stacks */
};

static void free_numbering(struct numbering *numbering)
{
    pd_map_free(&numbering->numbers);
    VEC_FREE(&numbering->met);
    VEC_FREE(&numbering->final);
}

static void free_profile_reader(struct profile_reader *reader)
{
    free_numbering(&reader->functions);
    free_numbering(&reader->paths);
    VEC_FREE(&reader->depths);
}

static perfdata_error *number_of(struct numbering *numbering, struct pd_value id, uint32_t object,
                                 uint32_t *number)
{
    uint64_t key = pd_integer_of(id);
    *number = pd_map_get(&numbering->numbers, key);
    if (*number || !id.type)
        return NULL;
    *number = numbering->met.count + 1;
    TRY(VEC_PUSH(&numbering->met,
                 (struct shared_id){.id = key, .number = *number, .object = object}));
    return pd_map_add(&numbering->numbers, key, *number);
}

static perfdata_error *settle(struct numbering *numbering)
{
    TRY(VEC_SORT(&numbering->met));
    TRY(VEC_EXTEND(&numbering->final, numbering->met.count + 1));
    for (size_t i = 0; i < numbering->met.count; i++)
        numbering->final.items[numbering->met.items[i].number] = i + 1;
    return NULL;
}

static perfdata_error *read_frame(void *context, const struct pd_value *values)
{
    struct pd_profile *profile = ((struct profile_reader *)context)->profile;
    const struct pd_frame_row *row = (const void *)values;
    return VEC_PUSH(&profile->frames,
                    (struct pd_frame){
                        .offset = pd_integer_of(row->object.type ? row->offset : row->address),
                        .address = pd_integer_of(row->address),
                        .object = pd_integer_of(row->object),
                        .placement = pd_integer_of(row->placement),
                        .kind = pd_integer_of(row->kind) & 3,
                        .inference = pd_integer_of(row->kind) >> 2 & 3,
                    });
}

static perfdata_error *read_location(void *context, const struct pd_value *values)
{
    struct profile_reader *reader = context;
    const struct pd_location_row *row = (const void *)values;
    struct pd_frame *frame = &reader->profile->frames.items[row->frame.integer];
    struct pd_location location = {.line = pd_integer_of(row->line),
                                   .start_line = (uint64_t)pd_integer_of(row->symbol_offset) >> 32};
    TRY(require(row->function_id, "function_id"));
    TRY(number_of(&reader->functions, row->function_id, frame->object, &location.function));
    TRY(number_of(&reader->paths, row->path_id, 0, &location.file));
    if (!frame->levels) {
        frame->first_location = reader->profile->locations.count;
        frame->elf_address = pd_integer_of(row->elf_address);
        frame->symbol_offset = pd_integer_of(row->symbol_offset);
    }
    if (!++frame->levels ||
        frame->first_location + frame->levels - 1 != reader->profile->locations.count)
        return pd_damaged("frame %lld has too many inlined functions",
                          (long long)row->frame.integer);
    return VEC_PUSH(&reader->profile->locations, location);
}

static perfdata_error *read_stack(void *context, const struct pd_value *values)
{
    struct profile_reader *reader = context;
    const struct pd_stack_row *row = (const void *)values;
    struct pd_stack stack = {.parent = pd_integer_of(row->parent),
                             .frame = pd_integer_of(row->frame)};
    TRY(require(row->frame, "frame_id"));
    if (stack.parent >= reader->profile->stacks.count)
        return pd_damaged("a cycle in stack %lld", (long long)row->number.integer);
    uint16_t depth = reader->depths.items[stack.parent];
    if (depth == DEEPEST_STACK)
        return pd_damaged("stack %lld is deeper than any can be", (long long)row->number.integer);
    TRY(VEC_PUSH(&reader->depths, depth + 1));
    return VEC_PUSH(&reader->profile->stacks, stack);
}

static perfdata_error *number_names(struct profile_reader *reader, struct pd_name_ids *ids)
{
    struct pd_profile *profile = reader->profile;
    TRY(settle(&reader->functions));
    TRY(settle(&reader->paths));
    VEC_FOREACH (location, &profile->locations) {
        location->function = reader->functions.final.items[location->function];
        location->file = reader->paths.final.items[location->file];
    }
    TRY(VEC_EXTEND(&ids->functions, 1));
    TRY(VEC_EXTEND(&ids->paths, 1));
    VEC_FOREACH (function, &reader->functions.met) {
        TRY(VEC_PUSH(&ids->functions, function->id));
        TRY(VEC_PUSH(&profile->functions, (struct pd_function){.object = function->object}));
    }
    VEC_FOREACH (path, &reader->paths.met)
        TRY(VEC_PUSH(&ids->paths, path->id));
    return NULL;
}

perfdata_error *pd_read_profile(const struct pd_stored *stored)
{
    struct pd_profile *profile = &stored->recording->profile;
    AUTO(free_profile_reader) struct profile_reader reader = {.profile = profile};
    AUTO(pd_name_ids_free) struct pd_name_ids ids = {0};
    TRY(pd_read_rows(stored->sql, PD_FRAMES, &stored->ids, false, read_frame, &reader));
    TRY(check_count(stored, PD_FRAMES, profile->frames.count - 1));
    TRY(pd_read_rows(stored->sql, PD_LOCATIONS, &stored->ids, false, read_location, &reader));
    for (size_t i = 1; i < profile->frames.count; i++)
        if (!profile->frames.items[i].levels)
            return pd_damaged("frame %lld has no function",
                              (long long)(stored->ids.in[PD_FRAMES].base + i));
    TRY(number_names(&reader, &ids));
    TRY(pd_read_names(stored, &ids));
    TRY(VEC_EXTEND(&reader.depths, 1));
    TRY(pd_read_rows(stored->sql, PD_STACKS, &stored->ids, false, read_stack, &reader));
    return check_count(stored, PD_STACKS, profile->stacks.count - 1);
}

/* Moves `lookup` to the row with an id, and gives the text of its first two columns. The third is
 * the id. A recording's ids mostly follow each other, so the next row is tried first. */
static perfdata_error *look_up(sqlite3_stmt *lookup, int64_t id, const char *texts[2])
{
    if (!sqlite3_stmt_busy(lookup) || sqlite3_column_int64(lookup, 2) != id - 1) {
        sqlite3_reset(lookup);
        sqlite3_bind_int64(lookup, 1, id);
    }
    int status = sqlite3_step(lookup);
    if (status == SQLITE_DONE || (status == SQLITE_ROW && sqlite3_column_int64(lookup, 2) != id))
        return pd_damaged("name %lld does not exist", (long long)id);
    if (status != SQLITE_ROW)
        return pd_sql_error(sqlite3_db_handle(lookup));
    for (int i = 0; i < 2; i++) {
        struct pd_value text;
        TRY(pd_sql_value(lookup, i, &text));
        texts[i] = pd_string_of(text);
    }
    return NULL;
}

perfdata_error *pd_read_names(const struct pd_stored *stored, const struct pd_name_ids *ids)
{
    struct pd_profile *profile = &stored->recording->profile;
    AUTO_FINALIZE sqlite3_stmt *functions = NULL, *paths = NULL;
    TRY(pd_sql_prepare(stored->sql, &functions,
                       "SELECT name, short_name, id FROM _functions WHERE id >= ? ORDER BY id"));
    TRY(pd_sql_prepare(stored->sql, &paths,
                       "SELECT path, NULL, id FROM _paths WHERE id >= ? ORDER BY id"));
    const char *texts[2] = {0};
    for (size_t i = 1; i < ids->functions.count; i++) {
        TRY(look_up(functions, ids->functions.items[i], texts));
        TRY(pd_name_function(profile, &profile->functions.items[i], texts[0], texts[1]));
    }
    /* Two ids may have one text, and then get one number. */
    AUTO_FREE uint32_t *files = calloc(ids->paths.count + 1, sizeof *files);
    TRY_ALLOC(files);
    for (size_t i = 1; i < ids->paths.count; i++) {
        TRY(look_up(paths, ids->paths.items[i], texts));
        TRY(pd_strings_add_valid(&profile->paths, texts[0], &files[i]));
    }
    VEC_FOREACH (location, &profile->locations)
        location->file = files[location->file];
    return NULL;
}

/* Reading samples, intervals and stack costs from their rows. */

struct wakeup {
    uint64_t interval;
    struct pd_wait wait;
};

struct sample_reader {
    const struct pd_recording *recording;
    bool of_intervals;
    int64_t stack_costs; /* so far */
    pd_sample_fn *visit;
    void *context;
    VEC(struct wakeup) wakeups; /* in order */
};

static void free_sample_reader(struct sample_reader *reader)
{
    VEC_FREE(&reader->wakeups);
}

static perfdata_error *read_wakeup(void *context, const struct pd_value *values)
{
    struct sample_reader *reader = context;
    const struct pd_wakeup_row *row = (const void *)values;
    struct pd_wait wait = {
        .runnable_ns = pd_integer_of(row->runnable_ns),
        .is_divided = row->runnable_ns.type,
        .sleep = (uint64_t)pd_integer_of(row->sleep) % PD_SLEEP_KINDS,
        .waker = (uint64_t)pd_integer_of(row->waker) % PD_WAKER_KINDS,
        .is_unfinished = pd_integer_of(row->waker) & PD_MARK_UNFINISHED,
        .follows_gap = pd_integer_of(row->waker) & PD_MARK_FOLLOWS_GAP,
        .waker_task = pd_integer_of(row->task),
        .waker_stack = pd_integer_of(row->stack),
    };
    return VEC_PUSH(&reader->wakeups,
                    (struct wakeup){.interval = row->interval.integer, .wait = wait});
}

static struct pd_wait wait_of(const struct sample_reader *reader, const struct pd_sample_row *row)
{
    uint64_t number = row->number.integer, period = pd_integer_of(row->period);
    size_t up_to = VEC_COUNT_UP_TO(&reader->wakeups, number);
    struct pd_wait wait = {0};
    if (up_to && reader->wakeups.items[up_to - 1].interval == number)
        wait = reader->wakeups.items[up_to - 1].wait;
    else if (pd_integer_of(row->preempted))
        wait = (struct pd_wait){
            .sleep = PD_SLEEP_PREEMPTED, .is_divided = true, .runnable_ns = period};
    wait.runnable_ns = MIN(wait.runnable_ns, period);
    return wait;
}

static perfdata_error *read_sample(void *context, const struct pd_value *values)
{
    const struct sample_reader *reader = context;
    const struct pd_sample_row *row = (const void *)values;
    struct pd_sample sample = {
        .number = row->number.integer,
        .time_ns = row->time_ns.type == PD_INTEGER ? row->time_ns.integer : PD_UNKNOWN,
        .period = pd_integer_of(row->period),
        .event = pd_integer_of(row->event),
        .task = pd_integer_of(row->task),
        .stack = pd_integer_of(row->stack),
        .cpu = row->cpu.type == PD_INTEGER ? (int32_t)row->cpu.integer : -1,
        .ip = pd_integer_of(row->ip),
        .end = MIN((uint64_t)pd_integer_of(row->end), (uint64_t)PD_END_COUNT),
        .has_ip = row->ip.type,
        .wait = reader->of_intervals ? wait_of(reader, row) : (struct pd_wait){0},
    };
    if (!sample.event ||
        reader->recording->events.items[sample.event - 1].derived != reader->of_intervals)
        return pd_damaged("sample %lld has no event of its kind", (long long)sample.number);
    return reader->visit(reader->context, &sample);
}

static perfdata_error *read_weight(void *context, const struct pd_value *values)
{
    struct sample_reader *reader = context;
    const struct pd_weight_row *row = (const void *)values;
    struct pd_sample weight = {
        .time_ns = PD_UNKNOWN,
        .period = pd_integer_of(row->period),
        .event = pd_integer_of(row->event),
        .task = pd_integer_of(row->task),
        .stack = pd_integer_of(row->stack),
        .cpu = -1,
        .count = pd_integer_of(row->samples),
    };
    if (!weight.event || !weight.count)
        return pd_damaged("%s has no event or no samples", "a row of _weights");
    if (reader->recording->events.items[weight.event - 1].derived != reader->of_intervals)
        return NULL;
    weight.number = ++reader->stack_costs;
    return reader->visit(reader->context, &weight);
}

perfdata_error *pd_read_samples(const struct pd_stored *stored, enum pd_table table,
                                pd_sample_fn *visit, void *context)
{
    AUTO(free_sample_reader)
    struct sample_reader reader = {.recording = stored->recording,
                                   .of_intervals = table == PD_INTERVALS,
                                   .visit = visit,
                                   .context = context};
    if (stored->recording->description.reduced.type)
        return pd_read_rows(stored->sql, PD_WEIGHTS, &stored->ids, false, read_weight, &reader);
    if (reader.of_intervals)
        TRY(pd_read_rows(stored->sql, PD_WAKEUPS, &stored->ids, false, read_wakeup, &reader));
    return pd_read_rows(stored->sql, table, &stored->ids, false, read_sample, &reader);
}
