#include "store/load.h"

#include <unistr.h>

#define damaged(format, ...)                                                                       \
    pd_error(PERFDATA_ERROR_FORMAT,                                                                \
             "the database is damaged: " format "; import its recordings again", __VA_ARGS__)

/* One call for both the type and the value costs less than two calls on the row. */
static int64_t integer_or(sqlite3_stmt *row, int column, int64_t otherwise)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? otherwise : sqlite3_value_int64(value);
}

perfdata_error *pd_load_reference(struct pd_id_range range, sqlite3_stmt *row, int column,
                                  uint32_t *number)
{
    int64_t id = integer_or(row, column, PD_UNKNOWN);
    *number = 0;
    if (id == PD_UNKNOWN)
        return NULL;
    if (id <= range.base || id - range.base > range.count)
        return damaged("%s %lld does not exist in its recording", sqlite3_column_name(row, column),
                       (long long)id);
    *number = id - range.base;
    return NULL;
}

static perfdata_error *required_reference(struct pd_id_range range, sqlite3_stmt *row, int column,
                                          uint32_t *number)
{
    TRY(pd_load_reference(range, row, column, number));
    return *number ? NULL : damaged("a %s is missing", sqlite3_column_name(row, column));
}

perfdata_error *pd_load_text(struct pd_strings *strings, sqlite3_stmt *row, int column,
                             const char **text)
{
    *text = pd_sql_text(row, column);
    if (*text && u8_check((const uint8_t *)*text, strlen(*text)))
        TRY_ALLOC(*text = pd_valid_text(&strings->arena, *text, strlen(*text)));
    return pd_strings_intern(strings, text);
}

struct loader {
    perfdata_db *db;
    struct pd_loaded *loaded;
    VEC(uint32_t) paths; /* a row's number in the profile, where equal paths are one */
    pd_sql_row_fn *add;
    int64_t rows;
};

static perfdata_error *count_row(void *context, sqlite3_stmt *row)
{
    struct loader *loader = context;
    loader->rows++;
    return loader->add(loader, row);
}

/* Ids are unique, so if the range has as many rows as ids, the nth row has the nth id. */
static perfdata_error *load_table(struct loader *loader, const char *table, const char *columns,
                                  struct pd_id_range *range, pd_sql_row_fn *add)
{
    TRY(pd_db_range(loader->db, loader->loaded->recording_id, table, range));
    loader->add = add;
    loader->rows = 0;
    TRY(pd_sql_each(loader->db->sql, count_row, loader,
                    "SELECT %s FROM main.%s t WHERE id > %lld AND id <= %lld ORDER BY id", columns,
                    table, (long long)range->base, (long long)range->base + range->count));
    return loader->rows == range->count ? NULL : damaged("rows of %s are missing", table);
}

static perfdata_error *add_object(void *context, sqlite3_stmt *row)
{
    struct pd_loaded *loaded = ((struct loader *)context)->loaded;
    struct pd_loaded_object object = {.kind = PD_CODE_USER};
    TRY(pd_load_text(&loaded->texts, row, 0, &object.path));
    TRY(pd_load_text(&loaded->texts, row, 1, &object.build_id));
    if (sqlite3_column_int(row, 2))
        object.kind = PD_CODE_KERNEL;
    if (sqlite3_column_int(row, 3))
        object.kind = PD_CODE_JIT;
    return VEC_PUSH(&loaded->objects, object);
}

static perfdata_error *add_function(void *context, sqlite3_stmt *row)
{
    struct pd_loaded *loaded = ((struct loader *)context)->loaded;
    struct pd_function function;
    TRY(pd_load_reference(loaded->ids.objects, row, 0, &function.object));
    TRY(pd_load_text(&loaded->profile.names, row, 1, &function.name));
    return VEC_PUSH(&loaded->profile.functions, function);
}

perfdata_error *pd_load_names(perfdata_db *db, int64_t recording_id, struct pd_loaded *loaded)
{
    struct loader loader = {.db = db, .loaded = loaded};
    loaded->recording_id = recording_id;
    TRY(pd_profile_init(&loaded->profile));
    TRY(VEC_EXTEND(&loaded->objects, 1));
    TRY(pd_db_range(db, recording_id, "_events", &loaded->ids.events));
    TRY(load_table(&loader, "_objects",
                   "path, build_id, kind IN ('kernel', 'module', 'bpf'), kind = 'jit'",
                   &loaded->ids.objects, add_object));
    return load_table(&loader, "_functions", "object_id, name", &loaded->ids.functions,
                      add_function);
}

static perfdata_error *add_path(void *context, sqlite3_stmt *row)
{
    struct loader *loader = context;
    struct pd_strings *paths = &loader->loaded->profile.paths;
    const char *path;
    uint32_t number;
    TRY(pd_load_text(paths, row, 0, &path));
    TRY(pd_strings_add(paths, path, &number));
    return VEC_PUSH(&loader->paths, number);
}

static perfdata_error *add_frame(void *context, sqlite3_stmt *row)
{
    struct pd_loaded *loaded = ((struct loader *)context)->loaded;
    struct pd_frame frame = {
        .kind = MIN((uint64_t)sqlite3_column_int64(row, 1), (uint64_t)PD_FRAME_LABEL),
        .offset = sqlite3_column_int64(row, 2),
        .address = sqlite3_column_int64(row, 3),
        .symbol_offset = sqlite3_column_int64(row, 4),
    };
    TRY(pd_load_reference(loaded->ids.objects, row, 0, &frame.object));
    return VEC_PUSH(&loaded->profile.frames, frame);
}

static perfdata_error *add_location(void *context, sqlite3_stmt *row)
{
    struct loader *loader = context;
    struct pd_loaded *loaded = loader->loaded;
    struct pd_location location = {.line = sqlite3_column_int64(row, 3)};
    uint32_t number, path;
    TRY(required_reference(loaded->ids.frames, row, 0, &number));
    TRY(required_reference(loaded->ids.functions, row, 1, &location.function));
    TRY(pd_load_reference(loaded->ids.paths, row, 2, &path));
    location.file = path ? loader->paths.items[path - 1] : 0;

    struct pd_frame *frame = &loaded->profile.frames.items[number];
    if (!frame->levels)
        frame->first_location = loaded->profile.locations.count;
    if (!++frame->levels)
        return damaged("frame %u has too many inlined functions", number);
    return VEC_PUSH(&loaded->profile.locations, location);
}

static perfdata_error *load_frames(struct loader *loader)
{
    struct pd_loaded *loaded = loader->loaded;
    struct pd_id_range *ids = &loaded->ids.frames;
    TRY(load_table(loader, "_paths", "path", &loaded->ids.paths, add_path));
    TRY(load_table(loader, "_frames", "object_id, kind, offset, address, symbol_offset", ids,
                   add_frame));
    TRY(pd_sql_each(loader->db->sql, add_location, loader,
                    "SELECT frame_id, function_id, path_id, line FROM main._locations "
                    "WHERE frame_id > %lld AND frame_id <= %lld ORDER BY frame_id, level",
                    (long long)ids->base, (long long)ids->base + ids->count));
    for (size_t i = 1; i < loaded->profile.frames.count; i++)
        if (!loaded->profile.frames.items[i].levels)
            return damaged("frame %lld has no function", (long long)(ids->base + i));
    return NULL;
}

static perfdata_error *add_stack(void *context, sqlite3_stmt *row)
{
    struct pd_loaded *loaded = ((struct loader *)context)->loaded;
    struct pd_stack stack;
    TRY(pd_load_reference(loaded->ids.stacks, row, 0, &stack.parent));
    TRY(required_reference(loaded->ids.frames, row, 1, &stack.frame));
    if (stack.parent >= loaded->profile.stacks.count)
        return damaged("a cycle in stack %lld",
                       (long long)(loaded->ids.stacks.base + loaded->profile.stacks.count));
    return VEC_PUSH(&loaded->profile.stacks, stack);
}

static perfdata_error *add_task(void *context, sqlite3_stmt *row)
{
    struct pd_loaded *loaded = ((struct loader *)context)->loaded;
    struct pd_loaded_task task = {
        .pid = integer_or(row, 0, PD_UNKNOWN),
        .tid = integer_or(row, 1, PD_UNKNOWN),
        .thread = sqlite3_column_int64(row, 2),
        .process = sqlite3_column_int64(row, 3),
    };
    TRY(pd_load_text(&loaded->texts, row, 4, &task.comm));
    TRY(pd_load_text(&loaded->texts, row, 5, &task.process_comm));
    return VEC_PUSH(&loaded->tasks, task);
}

perfdata_error *pd_load_stacks(perfdata_db *db, struct pd_loaded *loaded)
{
    struct loader loader = {.db = db, .loaded = loaded};
    perfdata_error *error = load_frames(&loader);
    VEC_FREE(&loader.paths);
    TRY(error);
    TRY(load_table(&loader, "_stacks", "parent_id, frame_id", &loaded->ids.stacks, add_stack));
    TRY(VEC_PUSH(&loaded->tasks, (struct pd_loaded_task){.pid = PD_UNKNOWN, .tid = PD_UNKNOWN}));
    return load_table(&loader, "_tasks",
                      "pid, tid, thread_id,"
                      " (SELECT process_id FROM _threads WHERE id = t.thread_id), comm,"
                      " coalesce((SELECT p.comm FROM _threads h JOIN _threads p"
                      "  ON p.id = h.process_id WHERE h.id = t.thread_id), comm)",
                      &loaded->ids.tasks, add_task);
}

void pd_loaded_free(struct pd_loaded *loaded)
{
    pd_profile_free(&loaded->profile);
    VEC_FREE(&loaded->objects);
    VEC_FREE(&loaded->tasks);
    pd_strings_free(&loaded->texts);
}

const char *pd_function_title(struct pd_arena *arena, const struct pd_loaded *loaded,
                              uint32_t function)
{
    const char *name = loaded->profile.functions.items[function].name;
    const char *path = pd_function_object(loaded, function)->path;
    if (name && *name)
        return name;
    if (!path)
        return "[unknown]";
    return *path == '[' ? path : pd_arena_printf(arena, "[%s]", basename(path));
}

perfdata_error *pd_stack_path(const struct pd_profile *profile, uint32_t stack, pd_path *path)
{
    for (path->count = 0; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++)
            TRY(VEC_PUSH(path, frame->first_location + level));
    }
    return NULL;
}

struct sample_reader {
    const struct pd_loaded *loaded;
    pd_loaded_sample_fn *visit;
    void *context;
};

static perfdata_error *read_sample(void *context, sqlite3_stmt *row)
{
    const struct sample_reader *reader = context;
    struct pd_loaded_sample sample = {
        .id = sqlite3_column_int64(row, 6),
        .time_ns = integer_or(row, 3, PD_UNKNOWN),
        .cpu = integer_or(row, 4, PD_UNKNOWN),
        .period = sqlite3_column_int64(row, 5),
    };
    TRY(required_reference(reader->loaded->ids.events, row, 0, &sample.event));
    TRY(pd_load_reference(reader->loaded->ids.tasks, row, 1, &sample.task));
    TRY(pd_load_reference(reader->loaded->ids.stacks, row, 2, &sample.stack));
    return reader->visit(reader->context, &sample);
}

#define SAMPLES_IN_RANGE                                                                           \
    "SELECT event_id, task_id, stack_id, time_ns, cpu, period, id FROM main.%s "                   \
    "WHERE id > %lld AND id <= %lld"

perfdata_error *pd_load_samples(perfdata_db *db, const struct pd_loaded *loaded, bool derived,
                                const char *where, pd_loaded_sample_fn *visit, void *context)
{
    const char *table = derived ? "_intervals" : "_samples";
    struct pd_id_range ids;
    TRY(pd_db_range(db, loaded->recording_id, table, &ids));
    struct sample_reader reader = {loaded, visit, context};
    /* The ids of intervals need not follow time: the first release gave them as intervals ended. */
    const char *order = derived ? "time_ns, id" : "id";
    long long base = ids.base, last = ids.base + ids.count;
    if (!where)
        return pd_sql_each(db->sql, read_sample, &reader, SAMPLES_IN_RANGE " ORDER BY %s", table,
                           base, last, order);
    /* The line ends after the condition, which may end in a comment. */
    return pd_sql_each(
        db->sql, read_sample, &reader,
        SAMPLES_IN_RANGE
        " AND id IN (SELECT id FROM %s WHERE id > %lld AND id <= %lld AND (%s\n)) ORDER BY %s",
        table, base, last, derived ? "off_cpu" : "samples", base, last, where, order);
}
