#include "export/fleet_tables.h"

#include "model/event_names.h"

enum { LAYOUT = 1 };
enum { MOST_SUMS = 1 << 18, MOST_FRAMES_IN_PART = 1 << 20, MOST_TEXT_IN_PART = 8 << 20 };
enum { FUNCTIONS = 1, OBJECTS }; /* columns of `stacks` */

#define TABLE(row_function, ...)                                                                   \
    ({                                                                                             \
        static const struct pd_parquet_column columns[] = {__VA_ARGS__};                           \
        tables->next_row = 0;                                                                      \
        (struct pd_parquet_table){.columns = columns,                                              \
                                  .column_count = COUNT_OF(columns),                               \
                                  .query = "FROM given_rows()",                                    \
                                  .next = (row_function),                                          \
                                  .context = tables};                                              \
    })

/* A sample, or the sum of several. */
struct pd_fleet_sample {
    int64_t time_ns, stack_key, frame_key;
    struct pd_cost cost;
    const struct pd_task *task;
    uint32_t event; /* 0 after the last */
    int32_t cpu;
    bool has_stack;
};

void pd_fleet_tables_free(struct pd_fleet_tables *tables)
{
    pd_scan_free(&tables->scan);
    pd_fleet_keys_free(&tables->keys);
    VEC_FREE(&tables->sums);
    VEC_FREE(&tables->spans);
    for (size_t i = 0; i < PD_STACK_COLUMNS; i++) {
        pd_strings_free(&tables->dictionaries[i]);
        VEC_FREE(&tables->lists[i]);
    }
    free(tables->entries);
    VEC_FREE(&tables->path);
    VEC_FREE(&tables->tag_keys);
    VEC_FREE(&tables->tag_values);
    VEC_FREE(&tables->plain_events);
    pd_strings_free(&tables->texts);
}

static const struct pd_description *description_of(const struct pd_fleet_tables *tables)
{
    return &tables->selection->snapshot->recording.description;
}

static void rewind_samples(struct pd_fleet_tables *tables)
{
    perfdata_selection *selection = tables->selection;
    pd_scan_free(&tables->scan);
    tables->scan =
        (struct pd_scan){.selection = selection,
                         .source = selection->filter.event ? PD_SCAN_CHOSEN : PD_SCAN_SAMPLES};
    tables->next_sample = 0;
}

/* Sets `*sample` to NULL after the last. Without a chosen event the intervals follow, but not under
 * a condition, which is one on samples. */
static perfdata_error *next_sample(struct pd_fleet_tables *tables, const struct pd_sample **sample)
{
    struct pd_scan *scan = &tables->scan;
    *sample = NULL;
    while (tables->next_sample >= scan->samples.count) {
        tables->next_sample = 0;
        TRY(pd_scan_next(scan));
        if (scan->origin)
            continue;
        if (scan->source != PD_SCAN_SAMPLES || tables->selection->filter.where)
            return NULL;
        pd_scan_free(scan);
        *scan = (struct pd_scan){.selection = tables->selection, .source = PD_SCAN_INTERVALS};
    }
    *sample = &scan->samples.items[tables->next_sample++];
    return NULL;
}

/* What stands for a name, such as [libz.so.1], is in brackets. */
static bool is_named(const struct pd_fleet_keys *keys, struct pd_location location)
{
    return *keys->functions.items[location.function].name != '[';
}

static perfdata_error *take_in(struct pd_fleet_tables *tables, const struct pd_sample *sample)
{
    const struct pd_profile *profile = tables->keys.profile;
    int64_t *measures = tables->fullness.measures, count = (int64_t)pd_sample_cost(sample).samples;
    measures[PD_SAMPLES_KEPT] += count;
    if (!tables->interval_ns &&
        tables->selection->snapshot->tasks.items[sample->task].tid != PD_UNKNOWN)
        measures[PD_SAMPLES_WITH_THREAD] += count;
    if (sample->time_ns != PD_UNKNOWN)
        measures[PD_TIME_PRECISION] = -(int64_t)(tables->interval_ns ?: 1);
    if (!sample->stack)
        return NULL;
    const struct pd_frame *frame =
        &profile->frames.items[profile->stacks.items[sample->stack].frame];
    struct pd_location leaf = profile->locations.items[frame->first_location];
    measures[PD_SAMPLES_WITH_NAME] += is_named(&tables->keys, leaf) ? count : 0;
    measures[PD_SAMPLES_WITH_LINE] += leaf.line ? count : 0;
    return pd_use_stack(&tables->keys, sample->stack);
}

static int64_t count_names(const struct pd_fleet_keys *keys)
{
    const struct pd_profile *profile = keys->profile;
    int64_t count = 0;
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        for (uint32_t level = 0; keys->reached_frames[i] && level < frame->levels; level++)
            count += is_named(keys, profile->locations.items[frame->first_location + level]);
    }
    return count;
}

static perfdata_error *add_tag(void *context, const struct pd_value *values)
{
    struct pd_fleet_tables *tables = context;
    const struct pd_tag_row *tag = (const void *)values;
    const char *key = pd_string_of(tag->key) ?: "", *value = pd_string_of(tag->value) ?: "";
    TRY(pd_strings_intern_valid(&tables->texts, &key));
    TRY(pd_strings_intern_valid(&tables->texts, &value));
    TRY(VEC_PUSH(&tables->tag_keys, key));
    return VEC_PUSH(&tables->tag_values, value);
}

static perfdata_error *name_events(struct pd_fleet_tables *tables)
{
    VEC_FOREACH (event, &tables->selection->snapshot->recording.events) {
        const char *name = pd_event_plain_name(&tables->texts.arena, event->name);
        TRY_ALLOC(name);
        TRY(VEC_PUSH(&tables->plain_events, name));
    }
    return NULL;
}

perfdata_error *pd_fleet_tables_init(struct pd_fleet_tables *tables)
{
    const perfdata_selection *selection = tables->selection;
    struct pd_value complete = description_of(tables)->complete;
    tables->fullness = (struct pd_fullness){
        .count = PD_MEASURES,
        .measures = {[PD_TIME_PRECISION] = -INT64_MAX,
                     [PD_IS_COMPLETE] = !complete.type || pd_integer_of(complete),
                     [PD_HAS_WHOLE_HEADER] = true}};
    tables->keys.profile = selection->profile;
    TRY(pd_fleet_keys_init(&tables->keys));
    rewind_samples(tables);
    for (const struct pd_sample *sample;;) {
        TRY(next_sample(tables, &sample));
        if (!sample)
            break;
        TRY(take_in(tables, sample));
    }
    tables->fullness.measures[PD_NAMES_IN_FRAMES] = count_names(&tables->keys);
    TRY(pd_keep_distinct(&tables->keys, &tables->keys_hash));
    TRY(name_events(tables));
    TRY(pd_select_spans(tables->selection, &selection->filter, &tables->spans));
    return pd_visit_rows(selection->db, *selection->recordings.items, PD_ROW_TAG, add_tag, tables);
}

static perfdata_error *read_sample(struct pd_fleet_tables *tables, struct pd_fleet_sample *row)
{
    const struct pd_sample *sample;
    TRY(next_sample(tables, &sample));
    *row = (struct pd_fleet_sample){0};
    if (!sample)
        return NULL;
    uint64_t start = pd_integer_of(description_of(tables)->first_time_ns);
    *row = (struct pd_fleet_sample){
        .time_ns = (int64_t)(tables->date_ns +
                             (sample->time_ns == PD_UNKNOWN ? 0 : sample->time_ns - start)),
        .cost = pd_sample_cost(sample),
        .task = &tables->selection->snapshot->tasks.items[sample->task],
        .event = sample->event,
        .cpu = sample->cpu,
        .has_stack = sample->stack};
    if (sample->stack)
        pd_keys_of_stack(&tables->keys, sample->stack, &row->stack_key, &row->frame_key);
    return NULL;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sums(const void *first, const void *second)
{
    const struct pd_fleet_sample *a = first, *b = second;
    return ORDER(a->event, b->event) ?: ORDER(a->time_ns, b->time_ns) ?: ORDER(!a->task->comm, !b->task->comm)
        ?: strcmp(a->task->comm ?: "", b->task->comm ?: "") ?: ORDER(a->stack_key, b->stack_key)
        ?: ORDER(a->frame_key, b->frame_key);
}

static perfdata_error *add_to_sums(struct pd_fleet_tables *tables, struct pd_map *places,
                                   struct pd_fleet_sample row)
{
    const char *comm = row.task->comm ?: "";
    row.time_ns -= row.time_ns % (int64_t)tables->interval_ns;
    uint64_t hash =
        pd_hash_pair(pd_hash_pair(row.time_ns, row.event), pd_hash_bytes(comm, strlen(comm))) ^
        pd_hash_pair(row.stack_key, row.frame_key);
    MAP_FOREACH_MATCH (slot, places, hash) {
        PD_ASSUME(tables->sums.items);
        struct pd_fleet_sample *sum = &tables->sums.items[slot->value - 1];
        if (!compare_sums(sum, &row)) {
            pd_cost_add(&sum->cost, row.cost);
            return NULL;
        }
    }
    TRY(VEC_PUSH(&tables->sums, row));
    return pd_map_add(places, hash, tables->sums.count);
}

/* When there are too many sums to hold, what is left of an interval gets rows of its own. */
static perfdata_error *sum_samples(struct pd_fleet_tables *tables)
{
    AUTO(pd_map_free) struct pd_map places = {0};
    tables->sums.count = tables->next_row = 0;
    while (tables->sums.count < MOST_SUMS) {
        struct pd_fleet_sample row;
        TRY(read_sample(tables, &row));
        if (!row.event)
            break;
        TRY(add_to_sums(tables, &places, row));
    }
    if (tables->sums.count)
        qsort(tables->sums.items, tables->sums.count, sizeof *tables->sums.items, compare_sums);
    return NULL;
}

static perfdata_error *read_sum(struct pd_fleet_tables *tables, struct pd_fleet_sample *row)
{
    if (tables->next_row == tables->sums.count)
        TRY(sum_samples(tables));
    *row =
        tables->sums.count ? tables->sums.items[tables->next_row++] : (struct pd_fleet_sample){0};
    return NULL;
}

static perfdata_error *sample_row(void *context, struct pd_value *row, bool *ended)
{
    struct pd_fleet_tables *tables = context;
    bool is_sum = tables->interval_ns;
    struct pd_fleet_sample sample;
    TRY(is_sum ? read_sum(tables, &sample) : read_sample(tables, &sample));
    if ((*ended = !sample.event))
        return NULL;
    const struct pd_value values[] = {
        pd_integer(tables->key),
        pd_string(tables->selection->snapshot->recording.events.items[sample.event - 1].name),
        pd_string(tables->plain_events.items[sample.event - 1]),
        pd_integer(sample.time_ns),
        pd_if_known(is_sum ? PD_UNKNOWN : sample.task->pid),
        pd_if_known(is_sum ? PD_UNKNOWN : sample.task->tid),
        pd_string(sample.task->comm),
        PD_INTEGER_IF(!is_sum && sample.cpu >= 0, sample.cpu),
        PD_INTEGER_IF(sample.has_stack, sample.stack_key),
        PD_INTEGER_IF(sample.has_stack, sample.frame_key),
        pd_integer(sample.cost.samples),
        pd_integer(sample.cost.period),
    };
    memcpy(row, values, sizeof values);
    return NULL;
}

struct pd_parquet_table pd_samples_table(struct pd_fleet_tables *tables)
{
    rewind_samples(tables);
    tables->sums.count = 0;
    return TABLE(sample_row, {"recording_hash", PD_FIELD_INT64}, {"event", PD_FIELD_TEXT},
                 {"plain_event", PD_FIELD_TEXT}, {"wall_time_ns", PD_FIELD_INT64},
                 {"pid", PD_FIELD_INT32}, {"tid", PD_FIELD_INT32}, {"comm", PD_FIELD_TEXT},
                 {"cpu", PD_FIELD_INT32}, {"stack_hash", PD_FIELD_INT64},
                 {"frame_hash", PD_FIELD_INT64}, {"samples", PD_FIELD_INT64},
                 {"period", PD_FIELD_INT64});
}

/* Adds the lengths of the texts that are new to `*size`. */
static perfdata_error *enter_function(struct pd_fleet_tables *tables, uint32_t number, size_t *size)
{
    struct pd_keyed_function function = tables->keys.functions.items[number];
    const char *texts[] = {[FUNCTIONS] = function.name, [OBJECTS] = function.object};
    for (size_t column = FUNCTIONS; column <= OBJECTS; column++) {
        size_t known = tables->dictionaries[column].list.count;
        TRY(pd_strings_add(&tables->dictionaries[column], texts[column],
                           &tables->entries[number][column]));
        *size += tables->entries[number][column] > known ? strlen(texts[column]) : 0;
    }
    return NULL;
}

/* Moves `stacks_end` past the stacks of the next part, and makes its dictionaries. */
static perfdata_error *plan_part(struct pd_fleet_tables *tables)
{
    const struct pd_profile *profile = tables->keys.profile;
    free(tables->entries);
    TRY_ALLOC(tables->entries = calloc(profile->functions.count, sizeof *tables->entries));
    for (size_t i = 0; i < PD_STACK_COLUMNS; i++) {
        pd_strings_free(&tables->dictionaries[i]);
        tables->dictionaries[i] = (struct pd_strings){0};
    }
    for (size_t frames = 0, size = 0; tables->stacks_end < profile->stacks.count;
         tables->stacks_end++) {
        if (!pd_is_stack_used(&tables->keys, tables->stacks_end))
            continue;
        if (frames >= MOST_FRAMES_IN_PART || size >= MOST_TEXT_IN_PART)
            break;
        TRY(pd_stack_path(profile, tables->stacks_end, &tables->path));
        frames += tables->path.count;
        VEC_FOREACH (location, &tables->path) {
            uint32_t function = profile->locations.items[*location].function;
            if (!tables->entries[function][FUNCTIONS])
                TRY(enter_function(tables, function, &size));
        }
    }
    return pd_stop_check(tables->selection->stop);
}

static perfdata_error *stack_row(void *context, struct pd_value *row, bool *ended)
{
    struct pd_fleet_tables *tables = context;
    const struct pd_profile *profile = tables->keys.profile;
    while (tables->next_stack < tables->stacks_end &&
           !pd_is_stack_used(&tables->keys, tables->next_stack))
        tables->next_stack++;
    if ((*ended = tables->next_stack == tables->stacks_end))
        return NULL;
    TRY(pd_stack_path(profile, tables->next_stack, &tables->path));
    size_t depth = tables->path.count;
    row[0] = pd_integer(tables->keys.stack_keys[tables->next_stack++]);
    for (size_t column = FUNCTIONS; column <= OBJECTS; column++) {
        TRY(VEC_EXTEND(&tables->lists[column], depth));
        uint32_t *list = tables->lists[column].items;
        for (size_t i = 0; i < depth; i++)
            list[depth - 1 - i] =
                tables->entries[profile->locations.items[tables->path.items[i]].function][column];
        row[column] = pd_names(list, depth);
    }
    return NULL;
}

perfdata_error *pd_stacks_table(struct pd_fleet_tables *tables, struct pd_parquet_table *table,
                                bool *has_more)
{
    tables->next_stack = tables->stacks_end;
    TRY(plan_part(tables));
    *has_more = tables->stacks_end < tables->keys.profile->stacks.count;
    *table = TABLE(stack_row, {"stack_hash", PD_FIELD_INT64}, {"functions", PD_FIELD_NAMES},
                   {"objects", PD_FIELD_NAMES});
    table->dictionaries = tables->dictionaries;
    return NULL;
}

static perfdata_error *frame_row(void *context, struct pd_value *row, bool *ended)
{
    struct pd_fleet_tables *tables = context;
    const struct pd_fleet_keys *keys = &tables->keys;
    while (tables->next_row < keys->locations.count &&
           !keys->locations.items[tables->next_row].is_used)
        tables->next_row++;
    if ((*ended = tables->next_row == keys->locations.count))
        return NULL;
    size_t number = tables->next_row++;
    struct pd_location location = keys->profile->locations.items[number];
    const struct pd_value values[] = {
        pd_integer(keys->locations.items[number].key),
        pd_string(keys->functions.items[location.function].name),
        pd_string(keys->functions.items[location.function].object),
        pd_string(pd_strings_get(&keys->profile->paths, location.file)),
        pd_nonzero(location.line),
    };
    memcpy(row, values, sizeof values);
    return pd_stop_check_at(tables->selection->stop, number);
}

struct pd_parquet_table pd_frames_table(struct pd_fleet_tables *tables)
{
    return TABLE(frame_row, {"frame_hash", PD_FIELD_INT64}, {"function", PD_FIELD_TEXT},
                 {"object", PD_FIELD_TEXT}, {"file", PD_FIELD_TEXT}, {"line", PD_FIELD_INT64});
}

static perfdata_error *span_row(void *context, struct pd_value *row, bool *ended)
{
    struct pd_fleet_tables *tables = context;
    const struct pd_snapshot *snapshot = tables->selection->snapshot;
    if ((*ended = tables->next_row == tables->spans.count))
        return NULL;
    const struct pd_kept_span *kept = &tables->spans.items[tables->next_row++];
    const struct pd_task *task = &snapshot->tasks.items[snapshot->lives.items[kept->life].task];
    const struct pd_value values[] = {
        pd_integer(tables->key),
        pd_string(pd_strings_get(&tables->selection->spans.names, kept->span.name)),
        pd_integer(tables->date_ns +
                   (kept->span.start - pd_integer_of(description_of(tables)->first_time_ns))),
        pd_integer(kept->span.end - kept->span.start),
        pd_if_known(task->pid),
        pd_if_known(task->tid),
        pd_string(task->comm),
    };
    memcpy(row, values, sizeof values);
    return pd_stop_check_at(tables->selection->stop, tables->next_row);
}

struct pd_parquet_table pd_spans_table(struct pd_fleet_tables *tables)
{
    return TABLE(span_row, {"recording_hash", PD_FIELD_INT64}, {"name", PD_FIELD_TEXT},
                 {"wall_time_ns", PD_FIELD_INT64}, {"duration_ns", PD_FIELD_INT64},
                 {"pid", PD_FIELD_INT32}, {"tid", PD_FIELD_INT32}, {"comm", PD_FIELD_TEXT});
}

static perfdata_error *recording_row(void *context, struct pd_value *row, bool *ended)
{
    struct pd_fleet_tables *tables = context;
    const struct pd_description *description = description_of(tables);
    if ((*ended = tables->next_row++))
        return NULL;
    const struct pd_value values[] = {
        pd_integer(tables->key),
        pd_integer(LAYOUT),
        description->hostname,
        description->label,
        pd_integer(tables->date_ns),
        PD_INTEGER_IF(description->last_time_ns.type,
                      (uint64_t)pd_integer_of(description->last_time_ns) -
                          pd_integer_of(description->first_time_ns)),
        description->lost_samples,
        description->arch,
        description->os_release,
        description->cpu_description,
        tables->with_arguments ? description->command_line : (struct pd_value){0},
        pd_texts(tables->tag_keys.items, tables->tag_keys.count),
        pd_texts(tables->tag_values.items, tables->tag_values.count),
    };
    memcpy(row, values, sizeof values);
    return NULL;
}

struct pd_parquet_table pd_recordings_table(struct pd_fleet_tables *tables)
{
    struct pd_parquet_table table = TABLE(
        recording_row, {"recording_hash", PD_FIELD_INT64}, {"layout", PD_FIELD_INT32},
        {"hostname", PD_FIELD_TEXT}, {"label", PD_FIELD_TEXT}, {"wall_time_ns", PD_FIELD_INT64},
        {"duration_ns", PD_FIELD_INT64}, {"lost_samples", PD_FIELD_INT64}, {"arch", PD_FIELD_TEXT},
        {"os_release", PD_FIELD_TEXT}, {"cpu_description", PD_FIELD_TEXT},
        {"command_line", PD_FIELD_TEXT}, {"tag_keys", PD_FIELD_TEXTS},
        {"tag_values", PD_FIELD_TEXTS});
    table.query = "SELECT * EXCLUDE (tag_keys, tag_values), map(tag_keys, tag_values) AS tags FROM "
                  "given_rows()";
    return table;
}
