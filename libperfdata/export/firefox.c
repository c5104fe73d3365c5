/* The Firefox Profiler's processed format, version 55, which has sample weights and inline depth.
 *
 * A table is an object of parallel arrays. Each thread has tables of its own, which hold only what
 * it uses. Library N is our object N, and native symbol N is function N.
 *
 * The viewer makes one symbol of all that share a library and an address. A function can have many
 * addresses, and JIT functions can share one, so the function's number stands for its address. */
#include "analysis/groups.h"
#include "base/sort.h"
#include "export/formats.h"
#include "export/markers.h"

enum { NONE = -1, CATEGORY_OTHER = 3, FIRST_MARKER_CATEGORY };

/* The first three are in the order of enum pd_code_kind, and the last three of enum pd_marker_kind.
 */
static const char categories[] =
    "[{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"JIT\",\"color\":\"green\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Wait\",\"color\":\"blue\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"System call\",\"color\":\"purple\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Event\",\"color\":\"brown\",\"subcategories\":[\"Other\"]}]";

#define MARKER_SCHEMA(type, timeline)                                                              \
    "{\"name\":\"" type "\",\"display\":[\"marker-chart\",\"marker-table\"" timeline "],"          \
    "\"chartLabel\":\"{marker.data.detail}\",\"tableLabel\":\"{marker.name} "                      \
    "{marker.data.detail}\","                                                                      \
    "\"fields\":[{\"key\":\"detail\",\"label\":\"Detail\",\"format\":\"string\",\"searchable\":"   \
    "true}]}"
static const char *const marker_types[PD_MARKER_KINDS] = {"Wait", "Syscall", "Event"};
static const char marker_schema[] =
    "[" MARKER_SCHEMA("Wait", ",\"timeline-overview\"") "," MARKER_SCHEMA(
        "Syscall", "") "," MARKER_SCHEMA("Event", "") "]";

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
                   object, function);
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

static void put_cell(FILE *out, bool first, int64_t cell)
{
    if (cell == NONE)
        fputs(first ? "null" : ",null", out);
    else
        pd_json_put_item(out, first, cell);
}

struct column {
    const char *name;
    const char *constant; /* the JSON of every cell, or NULL */
    size_t cell;          /* else its place in a row */
};

/* `columns` end in one without a name. */
static void put_table(FILE *out, const char *name, const struct table *table,
                      const struct column *columns)
{
    size_t width = table->rows ? table->cells.count / table->rows : 0;
    fprintf(out, ",\n\"%s\":{\"length\":%zu", name, table->rows);
    for (const struct column *column = columns; column->name; column++) {
        fprintf(out, ",\"%s\":[", column->name);
        for (size_t row = 0; row < table->rows; row++) {
            if (column->constant)
                fprintf(out, "%s%s", row ? "," : "", column->constant);
            else
                put_cell(out, !row, table->cells.items[row * width + column->cell]);
        }
        fputc(']', out);
    }
    fputc('}', out);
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

static void put_milliseconds(FILE *out, bool first, uint64_t nanoseconds)
{
    pd_json_put_item(out, first, nanoseconds / 1000000);
    fprintf(out, ".%06u", (unsigned)(nanoseconds % 1000000));
}

static void put_samples(const struct thread *thread, const struct pd_group *group, bool is_time,
                        FILE *out)
{
    const struct pd_timed_stack *first = group->samples.items;
    fprintf(out, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"%s\",\"stack\":[",
            group->samples.count, is_time ? "tracing-ms" : "samples");
    VEC_FOREACH (sample, &group->samples)
        put_cell(out, sample == first, row_of(&thread->tables[STACKS], sample->stack));
    fputs("],\"time\":[", out);
    VEC_FOREACH (sample, &group->samples)
        put_milliseconds(out, sample == first, sample->elapsed_ns);
    fputs("],\"weight\":[", out);
    VEC_FOREACH (sample, &group->samples)
        (is_time ? put_milliseconds : pd_json_put_item)(out, sample == first, sample->period);
    fputs("]}", out);
}

static perfdata_error *put_marker_data(const struct thread *thread, const struct pd_marker *marker,
                                       FILE *out)
{
    fprintf(out, "{\"type\":\"%s\",\"detail\":", marker_types[marker->kind]);
    TRY(pd_put_json(out, marker->detail));
    if (marker->stack)
        fprintf(out, ",\"cause\":{\"stack\":%lld}",
                (long long)row_of(&thread->tables[STACKS], marker->stack));
    fputc('}', out);
    return NULL;
}

/* The phase of a moment is 0, and that of an interval 1. */
static perfdata_error *put_markers(struct thread *thread, const pd_marker_list *markers, FILE *out)
{
    const struct pd_marker *first = markers->items;
    fprintf(out, ",\n\"markers\":{\"length\":%zu,\"data\":[", markers->count);
    VEC_FOREACH (marker, markers) {
        fputs(marker == first ? "" : ",", out);
        TRY(put_marker_data(thread, marker, out));
    }
    fputs("],\n\"name\":[", out);
    VEC_FOREACH (marker, markers) {
        int64_t name;
        TRY(find_string(thread, marker->name, &name));
        put_cell(out, marker == first, name);
    }
    fputs("],\"startTime\":[", out);
    VEC_FOREACH (marker, markers)
        put_milliseconds(out, marker == first, marker->elapsed_ns);
    fputs("],\"endTime\":[", out);
    VEC_FOREACH (marker, markers) {
        if (marker->length_ns)
            put_milliseconds(out, marker == first, marker->elapsed_ns + marker->length_ns);
        else
            put_cell(out, marker == first, NONE);
    }
    fputs("],\"phase\":[", out);
    VEC_FOREACH (marker, markers)
        put_cell(out, marker == first, marker->length_ns > 0);
    fputs("],\"category\":[", out);
    VEC_FOREACH (marker, markers)
        put_cell(out, marker == first, FIRST_MARKER_CATEGORY + marker->kind);
    fputs("]}", out);
    return NULL;
}

/* The viewer needs numbers that are unique, so a reused one gets a suffix. */
static perfdata_error *put_identity(const struct pd_task *task, struct pd_map *tids, FILE *out)
{
    long long tid = pd_known_or_minus_one(task->tid);
    unsigned long long uses = pd_map_get(tids, tid);
    TRY(pd_map_set(tids, tid, uses + 1));
    fputs("{\"name\":", out);
    TRY(pd_put_json(out, task->comm ? task->comm : "[unknown]"));
    fputs(",\"processName\":", out);
    TRY(pd_put_json(out, task->process_comm ? task->process_comm : "[unknown]"));
    if (uses)
        fprintf(out, ",\"tid\":\"%lld.%llu\"", tid, uses);
    else
        fprintf(out, ",\"tid\":%lld", tid);
    fprintf(out,
            ",\"pid\":\"%lld\",\"isMainThread\":%s,\"processType\":\"default\","
            "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
            "\"unregisterTime\":null,\"pausedRanges\":[]",
            pd_known_or_minus_one(task->pid), task->pid == task->tid && !uses ? "true" : "false");
    return NULL;
}

static perfdata_error *put_tables(const perfdata_selection *selection, const uint32_t *files,
                                  struct pd_group *group, const pd_marker_list *markers, FILE *out)
{
    AUTO(free_thread) struct thread thread = {.profile = selection->profile, .files = files};
    TRY(VEC_SORT(&group->samples)); /* the viewer searches them, and a recording may have strays */
    VEC_FOREACH (sample, &group->samples) {
        TRY(pd_stop_check_at(selection->stop, sample - group->samples.items));
        TRY(add_with_callers(&thread, sample->stack));
    }
    VEC_FOREACH (marker, markers)
        TRY(add_with_callers(&thread, marker->stack));
    put_samples(&thread, group, pd_is_time(selection), out);
    put_table(out, "stackTable", &thread.tables[STACKS], stack_columns);
    put_table(out, "frameTable", &thread.tables[FRAMES], frame_columns);
    put_table(out, "funcTable", &thread.tables[FUNCTIONS], function_columns);
    put_table(out, "nativeSymbols", &thread.tables[FUNCTIONS], symbol_columns);
    put_table(out, "resourceTable", &thread.tables[RESOURCES], resource_columns);
    TRY(put_markers(&thread, markers, out));
    fputs(",\n\"stringArray\":", out);
    return pd_put_json_strings(out, &thread.strings, false);
}

static perfdata_error *put_library(const struct pd_object *object, FILE *out)
{
    const char *name = library_name(object), *path = object->path ? object->path : "";
    const char *const members[][2] = {{"name", name},
                                      {"debugName", name},
                                      {"path", path},
                                      {"debugPath", path},
                                      {"codeId", object->files.build_id}};
    fputs("{\"arch\":\"\",\"breakpadId\":\"\"", out);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        fprintf(out, ",\"%s\":", members[i][0]);
        TRY(pd_put_json(out, members[i][1]));
    }
    fputc('}', out);
    return NULL;
}

static perfdata_error *put_meta(const perfdata_selection *selection, const char *title, FILE *out)
{
    const struct perfdata_summary *summary = &selection->summary;
    bool has_interval = pd_is_time(selection) && !selection->choice.derived && summary->period;
    fputs("\"meta\":{\"preprocessedProfileVersion\":55,\"version\":24,\"processType\":0,"
          "\"stackwalk\":1,\"symbolicated\":true,\"interval\":",
          out);
    put_milliseconds(out, true,
                     has_interval ? MAX(summary->period / MAX(summary->samples, 1), 1) : 1000000);
    fputs(",\"startTime\":", out);
    put_milliseconds(out, true, pd_start_since_epoch(selection));
    fprintf(out, ",\"categories\":%s,\"markerSchema\":%s,\"product\":", categories, marker_schema);
    TRY(pd_put_json(out, title));
    fputc('}', out);
    return NULL;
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
    fputc('{', out);
    TRY(put_meta(selection, options->title, out));
    fputs(",\n\"libs\":[", out);
    for (uint32_t i = 0; i <= selection->profile->objects.list.count; i++) {
        fputs(i ? ",\n" : "", out);
        TRY(put_library(pd_object_of(selection->profile, i), out));
    }
    fputs("],\n\"threads\":[", out);
    VEC_FOREACH (thread, &threads) {
        fputs(thread == threads.items ? "" : ",\n", out);
        TRY(put_identity(thread->task, &tids, out));
        TRY(put_tables(selection, files, thread, &markers.by_thread.items[thread - threads.items],
                       out));
        fputc('}', out);
    }
    fputs("]}\n", out);
    return NULL;
}
