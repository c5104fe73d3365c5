/* The Firefox Profiler's processed format, version 55, which has sample weights and inline depth.
 *
 * A table is an object of parallel arrays. Each thread has tables of its own, which hold only what
 * it uses. Library N is our object N, and native symbol N is function N.
 *
 * The viewer makes one symbol of all that share a library and an address. A function can have many
 * addresses, and JIT functions can share one, so a hash of its name stands for its address. */
#include "analysis/groups.h"
#include "base/sort.h"
#include "export/markers.h"
#include "export/output.h"

enum { NONE = -1, CATEGORY_OTHER = 3, FIRST_MARKER_CATEGORY };

/* The first three are in the order of enum pd_code_kind, and the last four of enum pd_marker_kind.
 */
static const char *const categories[][2] = {
    {"User", "yellow"}, {"Kernel", "orange"},      {"JIT", "green"},   {"Other", "grey"},
    {"Wait", "blue"},   {"System call", "purple"}, {"Event", "brown"}, {"Span", "magenta"}};
static const char *const marker_types[PD_MARKER_KINDS] = {"Wait", "Syscall", "Event", "Span"};

/* Members whose values are JSON, up to one without a key. */
#define PUT_CONSTANTS(json, ...) put_constants(json, (const char *const[][2]){__VA_ARGS__, {0}})
static void put_constants(struct pd_json *json, const char *const (*members)[2])
{
    for (; **members; members++)
        pd_json_raw(json, (*members)[0], (*members)[1]);
}

/* Rows of numbers, in which NONE is null, and the row of each of our ids, counted from 1. */
struct table {
    VEC(int64_t) cells;
    size_t rows;
    struct pd_map index;
};

enum { STACKS, FRAMES, FUNCTIONS, RESOURCES, TABLES };

struct thread {
    const struct pd_profile *profile;
    const uint32_t *files; /* by function */
    struct table tables[TABLES];
    struct pd_strings strings;
    VEC(uint32_t) new_stacks;
};

static void free_thread(struct thread *thread)
{
    for (size_t i = 0; i < TABLES; i++) {
        VEC_FREE(&thread->tables[i].cells);
        pd_map_free(&thread->tables[i].index);
    }
    pd_strings_free(&thread->strings);
    VEC_FREE(&thread->new_stacks);
}

static int64_t row_of(const struct table *table, uint64_t id)
{
    return (int64_t)pd_map_get(&table->index, id) - 1;
}

/* Makes the new row that of `id`. */
static perfdata_error *add_row(struct table *table, uint64_t id, const int64_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(VEC_PUSH(&table->cells, cells[i]));
    return pd_map_set(&table->index, id, ++table->rows);
}

#define ADD_ROW(table, id, ...)                                                                    \
    add_row(table, id, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

static perfdata_error *find_string(struct thread *thread, const char *text, int64_t *index)
{
    uint32_t number;
    TRY(pd_strings_add(&thread->strings, text, &number));
    *index = (int64_t)number - 1;
    return NULL;
}

static const char *library_name(const struct pd_object *object)
{
    return object->path ? basename(object->path) : "[unknown]";
}

static perfdata_error *add_function(struct thread *thread, uint32_t function)
{
    const struct pd_profile *profile = thread->profile;
    struct table *resources = &thread->tables[RESOURCES];
    uint32_t object = profile->functions.items[function].object;
    int64_t name, file;
    if (row_of(resources, object) == NONE) {
        TRY(find_string(thread, library_name(pd_object_of(profile, object)), &name));
        TRY(ADD_ROW(resources, object, object, name));
    }
    const char *title = pd_function_title(&thread->strings.arena, profile, function);
    TRY_ALLOC(title);
    TRY(find_string(thread, title, &name));
    TRY(find_string(thread, pd_strings_get(&profile->paths, thread->files[function]), &file));
    return ADD_ROW(&thread->tables[FUNCTIONS], function, name, row_of(resources, object), file,
                   object, (int64_t)(pd_hash_bytes(title, strlen(title)) >> 16));
}

/* The outer levels of the frame have been added. */
static perfdata_error *add_frame(struct thread *thread, const struct pd_frame *frame,
                                 uint32_t level)
{
    const struct pd_location *chain = &thread->profile->locations.items[frame->first_location];
    const struct table *functions = &thread->tables[FUNCTIONS];
    uint32_t function = chain[level].function;
    if (row_of(functions, function) == NONE)
        TRY(add_function(thread, function));
    const struct pd_object *object = pd_function_object(thread->profile, function);
    bool has_line = chain[level].line && chain[level].file == thread->files[function];
    return ADD_ROW(
        &thread->tables[FRAMES], frame->first_location + level, frame->levels - 1 - level,
        object->path ? (int)pd_code_kind(object) : CATEGORY_OTHER, row_of(functions, function),
        row_of(functions, chain[frame->levels - 1].function),
        has_line ? (int64_t)chain[level].line : NONE);
}

/* A stack's row is that of its innermost inlined function. */
static perfdata_error *add_stack(struct thread *thread, uint32_t stack)
{
    const struct pd_profile *profile = thread->profile;
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    struct table *stacks = &thread->tables[STACKS], *frames = &thread->tables[FRAMES];
    int64_t prefix = row_of(stacks, profile->stacks.items[stack].parent);
    for (uint32_t level = frame->levels; level--; prefix = (int64_t)stacks->rows - 1) {
        if (row_of(frames, frame->first_location + level) == NONE)
            TRY(add_frame(thread, frame, level));
        TRY(ADD_ROW(stacks, stack, row_of(frames, frame->first_location + level), prefix));
    }
    return NULL;
}

static perfdata_error *add_with_callers(struct thread *thread, uint32_t stack)
{
    for (; stack && row_of(&thread->tables[STACKS], stack) == NONE;
         stack = thread->profile->stacks.items[stack].parent)
        TRY(VEC_PUSH(&thread->new_stacks, stack));
    while (thread->new_stacks.count)
        TRY(add_stack(thread, thread->new_stacks.items[--thread->new_stacks.count]));
    return NULL;
}

static void put_cell(struct pd_json *json, int64_t cell)
{
    if (cell == NONE)
        pd_json_raw(json, NULL, NULL);
    else
        pd_json_integer(json, NULL, cell);
}

struct column {
    const char *name;
    const char *constant; /* the JSON of every cell, or NULL */
    size_t cell;          /* else its place in a row */
};

/* `columns` end in one without a name. */
static void put_table(struct pd_json *json, const char *name, const struct table *table,
                      const struct column *columns)
{
    size_t width = table->rows ? table->cells.count / table->rows : 0;
    pd_json_object(json, name);
    pd_json_unsigned(json, "length", table->rows);
    for (const struct column *column = columns; column->name; column++) {
        pd_json_array(json, column->name);
        for (size_t row = 0; row < table->rows; row++) {
            if (column->constant)
                pd_json_raw(json, NULL, column->constant);
            else
                put_cell(json, table->cells.items[row * width + column->cell]);
        }
        pd_json_end(json);
    }
    pd_json_end(json);
}

static const struct column stack_columns[] = {{"frame", .cell = 0}, {"prefix", .cell = 1}, {0}};
static const struct column frame_columns[] = {
    {"inlineDepth", .cell = 0}, {"category", .cell = 1},
    {"func", .cell = 2},        {"nativeSymbol", .cell = 3},
    {"line", .cell = 4},        {"address", "-1"},
    {"subcategory", "0"},       {"innerWindowID", "0"},
    {"column", "null"},         {0},
};
static const struct column function_columns[] = {
    {"name", .cell = 0},        {"resource", .cell = 1},
    {"fileName", .cell = 2},    {"isJS", "false"},
    {"relevantForJS", "false"}, {"lineNumber", "null"},
    {"columnNumber", "null"},   {0},
};
static const struct column symbol_columns[] = {
    {"name", .cell = 0},
    {"libIndex", .cell = 3},
    {"address", .cell = 4},
    {"functionSize", "null"},
    {0},
};
static const struct column resource_columns[] = {
    {"lib", .cell = 0}, {"name", .cell = 1}, {"host", "null"}, {"type", "1" /* a library */}, {0},
};

static void put_milliseconds(struct pd_json *json, const char *key, uint64_t nanoseconds)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%llu.%06u", (unsigned long long)nanoseconds / 1000000,
             (unsigned)(nanoseconds % 1000000));
    pd_json_raw(json, key, digits);
}

/* An array, to which the statement adds one value for each item. */
#define PUT_COLUMN(json, key, item, vec, statement)                                                \
    do {                                                                                           \
        pd_json_array(json, key);                                                                  \
        VEC_FOREACH (item, vec)                                                                    \
            statement;                                                                             \
        pd_json_end(json);                                                                         \
    } while (0)

static void put_samples(const struct thread *thread, const struct pd_group *group,
                        const perfdata_selection *selection, struct pd_json *json)
{
    bool is_time = pd_is_time(selection);
    pd_json_object(json, "samples");
    pd_json_unsigned(json, "length", group->samples.count);
    pd_json_text(json, "weightType",
                 is_time                  ? "tracing-ms"
                 : pd_is_count(selection) ? "samples"
                                          : "bytes");
    PUT_COLUMN(json, "stack", sample, &group->samples,
               put_cell(json, row_of(&thread->tables[STACKS], sample->stack)));
    PUT_COLUMN(json, "time", sample, &group->samples,
               put_milliseconds(json, NULL, sample->elapsed_ns));
    PUT_COLUMN(json, "weight", sample, &group->samples,
               (is_time ? put_milliseconds : pd_json_unsigned)(json, NULL, sample->period));
    pd_json_end(json);
}

static void put_marker_data(const struct thread *thread, const struct pd_marker *marker,
                            struct pd_json *json)
{
    pd_json_object(json, NULL);
    pd_json_text(json, "type", marker_types[marker->kind]);
    pd_json_text(json, "detail", marker->detail);
    if (marker->stack) {
        pd_json_object(json, "cause");
        pd_json_integer(json, "stack", row_of(&thread->tables[STACKS], marker->stack));
        pd_json_end(json);
    }
    pd_json_end(json);
}

/* The phase of a moment is 0, and that of an interval 1. */
static perfdata_error *put_markers(struct thread *thread, const pd_marker_list *markers,
                                   struct pd_json *json)
{
    VEC_FOREACH (marker, markers)
        TRY(find_string(thread, marker->name, &(int64_t){0}));
    pd_json_object(json, "markers");
    pd_json_unsigned(json, "length", markers->count);
    PUT_COLUMN(json, "data", marker, markers, put_marker_data(thread, marker, json));
    PUT_COLUMN(json, "name", marker, markers,
               put_cell(json, (int64_t)pd_strings_find(&thread->strings, marker->name) - 1));
    PUT_COLUMN(json, "startTime", marker, markers,
               put_milliseconds(json, NULL, marker->elapsed_ns));
    PUT_COLUMN(json, "endTime", marker, markers,
               marker->length_ns
                   ? put_milliseconds(json, NULL, marker->elapsed_ns + marker->length_ns)
                   : put_cell(json, NONE));
    PUT_COLUMN(json, "phase", marker, markers, put_cell(json, marker->length_ns > 0));
    PUT_COLUMN(json, "category", marker, markers,
               put_cell(json, FIRST_MARKER_CATEGORY + marker->kind));
    pd_json_end(json);
    return NULL;
}

/* The viewer needs numbers that are unique, so a reused one gets a suffix. */
static perfdata_error *put_identity(const struct pd_task *task, struct pd_map *tids,
                                    struct pd_json *json)
{
    long long tid = pd_known_or_minus_one(task->tid);
    unsigned long long uses = pd_map_get(tids, tid);
    char digits[48];
    pd_json_text(json, "name", task->comm ?: "[unknown]");
    pd_json_text(json, "processName", task->process_comm ?: "[unknown]");
    snprintf(digits, sizeof digits, "%lld.%llu", tid, uses);
    if (uses)
        pd_json_text(json, "tid", digits);
    else
        pd_json_integer(json, "tid", tid);
    snprintf(digits, sizeof digits, "%lld", pd_known_or_minus_one(task->pid));
    pd_json_text(json, "pid", digits);
    pd_json_flag(json, "isMainThread", task->pid == task->tid && !uses);
    pd_json_text(json, "processType", "default");
    PUT_CONSTANTS(json, {"processStartupTime", "0"}, {"processShutdownTime", NULL},
                  {"registerTime", "0"}, {"unregisterTime", NULL}, {"pausedRanges", "[]"});
    return pd_map_set(tids, tid, uses + 1);
}

static perfdata_error *put_tables(const perfdata_selection *selection, const uint32_t *files,
                                  struct pd_group *group, const pd_marker_list *markers,
                                  struct pd_json *json)
{
    AUTO(free_thread) struct thread thread = {.profile = selection->profile, .files = files};
    TRY(VEC_SORT(&group->samples)); /* the viewer searches them, and a recording may have strays */
    VEC_FOREACH (sample, &group->samples) {
        TRY(pd_stop_check_at(selection->stop, sample - group->samples.items));
        TRY(add_with_callers(&thread, sample->stack));
    }
    VEC_FOREACH (marker, markers)
        TRY(add_with_callers(&thread, marker->stack));
    put_samples(&thread, group, selection, json);
    put_table(json, "stackTable", &thread.tables[STACKS], stack_columns);
    put_table(json, "frameTable", &thread.tables[FRAMES], frame_columns);
    put_table(json, "funcTable", &thread.tables[FUNCTIONS], function_columns);
    put_table(json, "nativeSymbols", &thread.tables[FUNCTIONS], symbol_columns);
    put_table(json, "resourceTable", &thread.tables[RESOURCES], resource_columns);
    TRY(put_markers(&thread, markers, json));
    pd_json_texts(json, "stringArray", thread.strings.list.items, thread.strings.list.count);
    return NULL;
}

static void put_library(const struct pd_object *object, struct pd_json *json)
{
    const char *name = library_name(object), *path = object->path ?: "";
    const char *const members[][2] = {{"arch", ""},
                                      {"breakpadId", ""},
                                      {"name", name},
                                      {"debugName", name},
                                      {"path", path},
                                      {"debugPath", path},
                                      {"codeId", object->files.build_id}};
    pd_json_object(json, NULL);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        pd_json_text(json, members[i][0], members[i][1]);
    pd_json_end(json);
}

static void put_marker_schema(enum pd_marker_kind kind, struct pd_json *json)
{
    static const char *const places[] = {"marker-chart", "marker-table", "timeline-overview"};
    pd_json_object(json, NULL);
    pd_json_text(json, "name", marker_types[kind]);
    pd_json_texts(json, "display", places, kind ? 2 : 3); /* the timeline has only waits */
    pd_json_text(json, "chartLabel", "{marker.data.detail}");
    pd_json_text(json, "tableLabel", "{marker.name} {marker.data.detail}");
    pd_json_array(json, "fields");
    pd_json_object(json, NULL);
    pd_json_text(json, "key", "detail");
    pd_json_text(json, "label", "Detail");
    pd_json_text(json, "format", "string");
    pd_json_flag(json, "searchable", true);
    for (int level = 0; level < 3; level++)
        pd_json_end(json);
}

static void put_meta(const perfdata_selection *selection, const char *title, struct pd_json *json)
{
    const struct perfdata_summary *summary = &selection->summary;
    bool has_interval = pd_is_time(selection) && !selection->choice.derived && summary->period;
    pd_json_object(json, "meta");
    PUT_CONSTANTS(json, {"preprocessedProfileVersion", "55"}, {"version", "24"},
                  {"processType", "0"}, {"stackwalk", "1"}, {"symbolicated", "true"});
    put_milliseconds(json, "interval",
                     has_interval ? MAX(summary->period / MAX(summary->samples, 1), 1) : 1000000);
    put_milliseconds(json, "startTime", pd_start_since_epoch(selection));
    pd_json_array(json, "categories");
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        pd_json_object(json, NULL);
        pd_json_text(json, "name", categories[i][0]);
        pd_json_text(json, "color", categories[i][1]);
        pd_json_texts(json, "subcategories", categories[CATEGORY_OTHER], 1);
        pd_json_end(json);
    }
    pd_json_end(json);
    pd_json_array(json, "markerSchema");
    for (enum pd_marker_kind kind = 0; kind < PD_MARKER_KINDS; kind++)
        put_marker_schema(kind, json);
    pd_json_end(json);
    pd_json_text(json, "product", title);
    pd_json_end(json);
}

perfdata_error *pd_export_firefox(perfdata_selection *selection,
                                  const struct perfdata_export_options *options, FILE *out)
{
    AUTO(pd_groups_free) pd_groups threads = {0};
    AUTO(pd_map_free) struct pd_map tids = {0};
    AUTO(pd_markers_free) struct pd_markers markers = {0};
    TRY(pd_groups_build(selection, PD_BY_THREAD, &threads));
    TRY(pd_find_markers(selection, &threads, &markers));
    AUTO_FREE uint32_t *files = pd_function_files(selection->profile);
    TRY_ALLOC(files);
    struct pd_json json = {.out = out};
    pd_json_object(&json, NULL);
    put_meta(selection, options->title, &json);
    pd_json_array(&json, "libs");
    for (uint32_t i = 0; i <= selection->profile->objects.list.count; i++)
        put_library(pd_object_of(selection->profile, i), &json);
    pd_json_end(&json);
    pd_json_array(&json, "threads");
    VEC_FOREACH (thread, &threads) {
        pd_json_object(&json, NULL);
        TRY(put_identity(thread->task, &tids, &json));
        TRY(put_tables(selection, files, thread, &markers.by_thread.items[thread - threads.items],
                       &json));
        pd_json_end(&json);
    }
    pd_json_end(&json);
    pd_json_end(&json);
    fputc('\n', out);
    return NULL;
}
