/* The four tables of a Parquet export, which doc/fleet.md describes.
 *
 * A recording's samples come last, so whoever sees them sees all that they refer to. What a killed
 * export leaves of the others is true, and counts for nothing. */
#include "analysis/selection.h"
#include "export/fleet_folder.h"
#include "export/fleet_keys.h"
#include "model/event_names.h"
#include "store/contents.h"

#include <inttypes.h>
#include <perfdata/export.h>
#include <time.h>

enum { LAYOUT = 1, MANY_ROWS = 1 << 18, FEW_ROWS = 1 << 13 };

#define COLUMNS(...)                                                                               \
    .columns = (const struct pd_parquet_column[]){__VA_ARGS__},                                    \
    .column_count = COUNT_OF(((const struct pd_parquet_column[]){__VA_ARGS__}))

typedef VEC(const char *) text_list;

/* One recording on its way out. */
struct shipment {
    const struct perfdata_parquet_options *options;
    struct pd_duckdb *duckdb;
    const char *folder;
    perfdata_selection *selection;

    struct pd_fleet_keys keys;
    int64_t key;
    uint64_t clock_offset; /* from the times of samples to those since 1970 */
    char date[16];
    struct pd_scan scan;
    size_t next; /* in the table that is being written */
    struct pd_map written;
    text_list names, others; /* of a stack and their objects, or of tags and their values */
    struct pd_strings texts;
    text_list plain_events; /* by number - 1 */
    struct pd_arena arena;
    bool has_samples; /* that pass the filter */
};

static void free_shipment(struct shipment *shipment)
{
    pd_scan_free(&shipment->scan);
    pd_fleet_keys_free(&shipment->keys);
    pd_map_free(&shipment->written);
    VEC_FREE(&shipment->names);
    VEC_FREE(&shipment->others);
    pd_strings_free(&shipment->texts);
    VEC_FREE(&shipment->plain_events);
    pd_arena_free(&shipment->arena);
    perfdata_selection_free(shipment->selection);
}

static const struct pd_description *description_of(const struct shipment *shipment)
{
    return &shipment->selection->snapshot->recording.description;
}

static void rewind_samples(struct shipment *shipment)
{
    perfdata_selection *selection = shipment->selection;
    pd_scan_free(&shipment->scan);
    shipment->scan =
        (struct pd_scan){.selection = selection,
                         .source = selection->filter.event ? PD_SCAN_CHOSEN : PD_SCAN_SAMPLES};
    shipment->next = 0;
}

/* Sets `*sample` to NULL after the last. Without a chosen event the intervals follow, but not under
 * a condition, which is one on samples. */
static perfdata_error *next_sample(struct shipment *shipment, const struct pd_sample **sample)
{
    struct pd_scan *scan = &shipment->scan;
    *sample = NULL;
    while (shipment->next >= scan->samples.count) {
        shipment->next = 0;
        TRY(pd_scan_next(scan));
        if (scan->origin)
            continue;
        if (scan->source != PD_SCAN_SAMPLES || shipment->selection->filter.where)
            return NULL;
        pd_scan_free(scan);
        *scan = (struct pd_scan){.selection = shipment->selection, .source = PD_SCAN_INTERVALS};
    }
    *sample = &scan->samples.items[shipment->next++];
    return NULL;
}

static perfdata_error *use_stacks(struct shipment *shipment)
{
    rewind_samples(shipment);
    for (const struct pd_sample *sample;;) {
        TRY(next_sample(shipment, &sample));
        if (!sample)
            return NULL;
        shipment->has_samples = true;
        if (sample->stack)
            TRY(pd_use_stack(&shipment->keys, sample->stack, &(int64_t){0}, &(int64_t){0}));
    }
}

static perfdata_error *sample_row(void *context, struct pd_value *row, bool *ended)
{
    struct shipment *shipment = context;
    const struct pd_snapshot *snapshot = shipment->selection->snapshot;
    const struct pd_sample *sample;
    TRY(next_sample(shipment, &sample));
    if ((*ended = !sample))
        return NULL;
    const struct pd_task *task = &snapshot->tasks.items[sample->task];
    int64_t stack = 0, frame = 0;
    if (sample->stack)
        TRY(pd_use_stack(&shipment->keys, sample->stack, &stack, &frame));
    const struct pd_value values[] = {
        pd_integer(shipment->key),
        pd_string(snapshot->recording.events.items[sample->event - 1].name),
        pd_string(shipment->plain_events.items[sample->event - 1]),
        sample->time_ns == PD_UNKNOWN ? pd_integer(pd_integer_of(description_of(shipment)->date_ns))
                                      : pd_integer(sample->time_ns + shipment->clock_offset),
        pd_if_known(task->pid),
        pd_if_known(task->tid),
        pd_string(task->comm),
        PD_INTEGER_IF(sample->cpu >= 0, sample->cpu),
        PD_INTEGER_IF(sample->stack, stack),
        PD_INTEGER_IF(sample->stack, frame),
        pd_integer(pd_sample_cost(sample).samples),
        pd_integer(sample->period),
    };
    memcpy(row, values, sizeof values);
    return NULL;
}

/* Moves on to the next that is used, and whose key is new. Returns its place, or 0. */
static perfdata_error *next_used(struct shipment *shipment, const struct pd_keyed *items,
                                 size_t count, size_t *place)
{
    *place = 0;
    while (++shipment->next < count) {
        struct pd_keyed item = items[shipment->next];
        if (item.is_used && !pd_map_get(&shipment->written, item.key)) {
            *place = shipment->next;
            TRY(pd_stop_check_at(shipment->selection->stop, shipment->written.count));
            return pd_map_add(&shipment->written, item.key, true);
        }
    }
    return NULL;
}

static perfdata_error *stack_row(void *context, struct pd_value *row, bool *ended)
{
    struct shipment *shipment = context;
    const struct pd_fleet_keys *keys = &shipment->keys;
    size_t leaf, depth = 0;
    TRY(next_used(shipment, keys->node_keys.items, keys->node_keys.count, &leaf));
    *ended = !leaf;
    for (size_t node = leaf; node; node = keys->nodes.items[node].parent)
        depth++;
    TRY(VEC_EXTEND(&shipment->names, depth));
    TRY(VEC_EXTEND(&shipment->others, depth));
    for (size_t node = leaf, place = depth; place--; node = keys->nodes.items[node].parent) {
        struct pd_keyed_function function = keys->functions.items[keys->nodes.items[node].frame];
        shipment->names.items[place] = function.name;
        shipment->others.items[place] = function.object;
    }
    row[0] = pd_integer(keys->node_keys.items[leaf].key);
    row[1] = pd_texts(shipment->names.items, depth);
    row[2] = pd_texts(shipment->others.items, depth);
    return NULL;
}

static perfdata_error *frame_row(void *context, struct pd_value *row, bool *ended)
{
    struct shipment *shipment = context;
    const struct pd_fleet_keys *keys = &shipment->keys;
    size_t number;
    TRY(next_used(shipment, keys->locations.items, keys->locations.count, &number));
    *ended = !number;
    struct pd_location location = keys->profile->locations.items[number];
    const struct pd_value values[] = {
        pd_integer(keys->locations.items[number].key),
        pd_string(keys->functions.items[location.function].name),
        pd_string(keys->functions.items[location.function].object),
        pd_string(pd_strings_get(&keys->profile->paths, location.file)),
        pd_nonzero(location.line),
    };
    memcpy(row, values, sizeof values);
    return NULL;
}

static perfdata_error *add_tag(void *context, const struct pd_value *values)
{
    struct shipment *shipment = context;
    const struct pd_tag_fact *tag = (const void *)values;
    const char *key = pd_string_of(tag->key) ?: "", *value = pd_string_of(tag->value) ?: "";
    TRY(pd_strings_intern_valid(&shipment->texts, &key));
    TRY(pd_strings_intern_valid(&shipment->texts, &value));
    TRY(VEC_PUSH(&shipment->names, key));
    return VEC_PUSH(&shipment->others, value);
}

static perfdata_error *recording_row(void *context, struct pd_value *row, bool *ended)
{
    struct shipment *shipment = context;
    const struct pd_description *description = description_of(shipment);
    if ((*ended = shipment->next++))
        return NULL;
    shipment->names.count = shipment->others.count = 0;
    TRY(pd_visit_facts(shipment->selection->db, *shipment->selection->recordings.items, PD_FACT_TAG,
                       add_tag, shipment));
    const struct pd_value values[] = {
        pd_integer(shipment->key),
        pd_integer(LAYOUT),
        description->hostname,
        description->label,
        pd_integer(pd_integer_of(description->date_ns)),
        PD_INTEGER_IF(description->last_time_ns.type,
                      (uint64_t)pd_integer_of(description->last_time_ns) -
                          pd_integer_of(description->first_time_ns)),
        description->lost_samples,
        description->arch,
        description->os_release,
        description->cpu_description,
        description->command_line,
        pd_texts(shipment->names.items, shipment->names.count),
        pd_texts(shipment->others.items, shipment->others.count),
    };
    memcpy(row, values, sizeof values);
    return NULL;
}

// clang-format off
static const struct pd_parquet_table frames = {
    COLUMNS({"frame_hash", PD_FIELD_INT64}, {"function", PD_FIELD_TEXT}, {"object", PD_FIELD_TEXT},
            {"file", PD_FIELD_TEXT}, {"line", PD_FIELD_INT64}),
    .query = "FROM given_rows()", .rows_in_group = MANY_ROWS, .next = frame_row};

static const struct pd_parquet_table stacks = {
    COLUMNS({"stack_hash", PD_FIELD_INT64}, {"functions", PD_FIELD_TEXTS}, {"objects", PD_FIELD_TEXTS}),
    .query = "FROM given_rows()", .rows_in_group = FEW_ROWS, .next = stack_row};

static const struct pd_parquet_table recordings = {
    COLUMNS({"recording_hash", PD_FIELD_INT64}, {"layout", PD_FIELD_INT32}, {"hostname", PD_FIELD_TEXT},
            {"label", PD_FIELD_TEXT}, {"wall_time_ns", PD_FIELD_INT64}, {"duration_ns", PD_FIELD_INT64},
            {"lost_samples", PD_FIELD_INT64}, {"arch", PD_FIELD_TEXT}, {"os_release", PD_FIELD_TEXT},
            {"cpu_description", PD_FIELD_TEXT}, {"command_line", PD_FIELD_TEXT},
            {"tag_keys", PD_FIELD_TEXTS}, {"tag_values", PD_FIELD_TEXTS}),
    .query = "SELECT * EXCLUDE (tag_keys, tag_values), map(tag_keys, tag_values) AS tags "
             "FROM given_rows()",
    .rows_in_group = FEW_ROWS, .next = recording_row};

static const struct pd_parquet_table samples = {
    COLUMNS({"recording_hash", PD_FIELD_INT64}, {"event", PD_FIELD_TEXT},
            {"plain_event", PD_FIELD_TEXT}, {"wall_time_ns", PD_FIELD_INT64},
            {"pid", PD_FIELD_INT32}, {"tid", PD_FIELD_INT32}, {"comm", PD_FIELD_TEXT},
            {"cpu", PD_FIELD_INT32}, {"stack_hash", PD_FIELD_INT64}, {"frame_hash", PD_FIELD_INT64},
            {"samples", PD_FIELD_INT64}, {"period", PD_FIELD_INT64}),
    .query = "FROM given_rows()", .rows_in_group = MANY_ROWS, .next = sample_row};
// clang-format on

#define SUMMED_SAMPLES                                                                             \
    "SELECT recording_hash, event, plain_event, wall_time_ns - wall_time_ns %% %" PRIu64           \
    " AS wall_time_ns, "                                                                           \
    "NULL::INTEGER AS pid, NULL::INTEGER AS tid, comm, NULL::INTEGER AS cpu, stack_hash, "         \
    "frame_hash, sum(samples)::BIGINT AS samples, sum(period)::BIGINT AS period "                  \
    "FROM given_rows() GROUP BY ALL ORDER BY event, 4, comm, stack_hash, frame_hash"

static perfdata_error *write_table(struct shipment *shipment, struct pd_fleet_file file,
                                   struct pd_parquet_table table, bool *is_new)
{
    rewind_samples(shipment);
    pd_map_free(&shipment->written);
    file.folder = shipment->folder;
    file.date = shipment->date;
    table.context = shipment;
    return pd_fleet_file_write(file, shipment->duckdb, &table, is_new);
}

static perfdata_error *name_events(struct shipment *shipment)
{
    VEC_FOREACH (event, &shipment->selection->snapshot->recording.events) {
        const char *name = pd_event_plain_name(&shipment->arena, event->name);
        TRY_ALLOC(name);
        TRY(VEC_PUSH(&shipment->plain_events, name));
    }
    return NULL;
}

static void find_date(struct shipment *shipment)
{
    const struct pd_description *description = description_of(shipment);
    int64_t date = pd_integer_of(description->date_ns);
    time_t seconds = (time_t)(date / 1000000000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    strftime(shipment->date, sizeof shipment->date, "%Y-%m-%d", &parts);
    shipment->clock_offset = (uint64_t)date - pd_integer_of(description->first_time_ns);
}

/* A later try may have other names or filters, so its stacks and frames must not pass for these. */
static perfdata_error *ship(struct shipment *shipment, struct perfdata_parquet_result *counts)
{
    char name[17], longer[2 * sizeof name], summed[sizeof SUMMED_SAMPLES + 20];
    bool exists, is_new = false;
    TRY(pd_recording_key(shipment->selection->snapshot, &shipment->key));
    snprintf(name, sizeof name, "%016" PRIx64, shipment->key);
    struct pd_fleet_file last = {.folder = shipment->folder, .table = "samples", .name = name};
    TRY(pd_fleet_file_exists(last, &exists));
    counts->present += exists;
    if (exists)
        return NULL;
    find_date(shipment);
    shipment->keys.profile = shipment->selection->profile;
    TRY(pd_fleet_keys_init(&shipment->keys));
    TRY(use_stacks(shipment));
    if (!shipment->has_samples)
        return NULL;
    TRY(name_events(shipment));
    snprintf(longer, sizeof longer, "%s-%016" PRIx64, name, pd_used_keys_hash(&shipment->keys));
    TRY(write_table(shipment, (struct pd_fleet_file){.table = "frames", .name = longer}, frames,
                    &is_new));
    TRY(write_table(shipment, (struct pd_fleet_file){.table = "stacks", .name = longer}, stacks,
                    &is_new));
    TRY(write_table(shipment, (struct pd_fleet_file){.table = "recordings", .name = name},
                    recordings, &is_new));
    struct pd_parquet_table table = samples;
    snprintf(summed, sizeof summed, SUMMED_SAMPLES, shipment->options->interval_ns);
    table.query = shipment->options->interval_ns ? summed : table.query;
    TRY(write_table(shipment, last, table, &is_new));
    *(is_new ? &counts->added : &counts->present) += 1;
    return NULL;
}

static perfdata_error *export_recording(perfdata_db *db, int64_t id,
                                        const struct perfdata_filter *filter, struct shipment model,
                                        struct perfdata_parquet_result *counts)
{
    AUTO(free_shipment) struct shipment shipment = model;
    TRY(pd_select_recording(db, id, filter, &shipment.selection));
    TRY(pd_selection_load(shipment.selection));
    return ship(&shipment, counts);
}

static perfdata_error *check_options(const struct perfdata_parquet_options *options,
                                     const struct perfdata_filter *filter,
                                     const struct perfdata_parquet_result *result)
{
    if (result && result->size < sizeof result->size)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the result has no size; set it with sizeof");
    if (options->interval_ns > INT64_MAX)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the interval is too long; a day is plenty");
    if (pd_same_text(filter->event, "wall"))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "wall is a sum of two events; leave out --event to export both");
    return NULL;
}

perfdata_error *perfdata_export_parquet(perfdata_db *db, const char *folder,
                                        const struct perfdata_parquet_options *given,
                                        struct perfdata_parquet_result *result)
{
    struct perfdata_parquet_options options;
    struct perfdata_filter filter;
    TRY(pd_copy_options(&options, sizeof options, given));
    TRY(pd_copy_options(&filter, sizeof filter, options.filter));
    TRY(check_options(&options, &filter, result));
    filter.size = sizeof filter;
    struct pd_choice choice = {.name = filter.recording, .tags = filter.tags};
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_db_find_recordings(db, choice, &ids));
    if (!ids.count)
        return pd_nothing_chosen(choice);
    AUTO(pd_duckdb_close) struct pd_duckdb *duckdb = NULL;
    AUTO_FREE char *absolute = NULL;
    TRY(pd_duckdb_open(options.duckdb, &duckdb));
    TRY(pd_fleet_folder_open(folder, &absolute));
    struct perfdata_parquet_result counts = {.size = result ? result->size : 0};
    struct shipment model = {.options = &options, .duckdb = duckdb, .folder = absolute};
    VEC_FOREACH (id, &ids)
        TRY(export_recording(db, *id, &filter, model, &counts));
    if (!counts.added && !counts.present)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "there is no sample to export; `perfdata report` with the same filters says why");
    if (result)
        memcpy(result, &counts, MIN(result->size, sizeof counts));
    return NULL;
}
