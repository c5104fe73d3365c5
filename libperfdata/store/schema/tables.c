#include "store/schema/tables.h"

#include "model/object.h"

#include <stdio.h>

#define COLUMNS(...)                                                                               \
    .columns = (const struct pd_table_column[]){__VA_ARGS__},                                      \
    .column_count = COUNT_OF(((const struct pd_table_column[]){__VA_ARGS__}))

// clang-format off
const struct pd_table_shape pd_tables[PD_TABLE_COUNT] = {
    [PD_RECORDINGS] = {.name = "_recordings",
        COLUMNS({"id", PD_RECORDINGS}, {"label"}, {"path"}, {"hostname"}, {"arch"}, {"complete"},
                {"lost_samples"}, {"samples"}, {"first_time_ns"}, {"last_time_ns"},
                {"wall_offset_ns"}, {"os_release"}, {"perf_version"}, {"command_line"},
                {"cpu_description"}, {"cpu_id"}, {"cpus_online"}, {"cpus_available"},
                {"total_memory_kb"}, {"format"}, {"compressed"}, {"date_ns"}, {"date_source"},
                {"kernel_build_id"}, {"began_ns"}, {"ended_ns"}, {"written_ns"},
                {"pipe_offset_ns"}, {"cpu_time_ns"}, {"reduced"})},
    [PD_EVENTS] = {.name = "_events", .has_recording_id = true,
        COLUMNS({"id", PD_EVENTS}, {"name"}, {"unit"}, {"derived"}, {"type"}, {"config"},
                {"frequency"}, {"fixed_period"}, {"leader_id", PD_EVENTS}, {"unwind"}, {"samples"},
                {"period"}, {"plain_name"}, {"print_format"})},
    [PD_OBJECTS] = {.name = "_objects", .has_recording_id = true,
        COLUMNS({"id", PD_OBJECTS}, {"path"}, {"kind"}, {"build_id"}, {"status"}, {"file"},
                {"debug_file"})},
    [PD_FRAMES] = {.name = "_frames", .is_in_order = true, .is_replaced = true,
        COLUMNS({"id", PD_FRAMES}, {"object_id", PD_OBJECTS}, {"kind"}, {"offset"}, {"address"},
                {"placement"})},
    [PD_STACKS] = {.name = "_stacks", .is_in_order = true,
        COLUMNS({"id", PD_STACKS}, {"parent_id", PD_STACKS}, {"frame_id", PD_FRAMES})},
    [PD_THREADS] = {.name = "_threads", .has_recording_id = true,
        COLUMNS({"id", PD_THREADS}, {"process_id", PD_THREADS}, {"parent_id", PD_THREADS}, {"pid"},
                {"tid"}, {"parent_pid"}, {"comm"}, {"start_ns"}, {"end_ns"})},
    [PD_TASKS] = {.name = "_tasks",
        COLUMNS({"id", PD_TASKS}, {"thread_id", PD_THREADS}, {"pid"}, {"tid"}, {"comm"},
                {"space_id"}, {"mnt_ns"}, {"cgroup_id"})},
    [PD_SAMPLES] = {.name = "_samples", .is_in_order = true,
        COLUMNS({"id", PD_SAMPLES}, {"event_id", PD_EVENTS}, {"time_ns"}, {"task_id", PD_TASKS},
                {"cpu"}, {"period"}, {"ip"}, {"frame_id", PD_FRAMES}, {"stack_id", PD_STACKS},
                {"stack_end"})},
    [PD_INTERVALS] = {.name = "_intervals", .is_in_order = true,
        COLUMNS({"id", PD_INTERVALS}, {"event_id", PD_EVENTS}, {"time_ns"}, {"task_id", PD_TASKS},
                {"cpu"}, {"period"}, {"ip"}, {"frame_id", PD_FRAMES}, {"stack_id", PD_STACKS},
                {"stack_end"}, {"preempted"})},
    [PD_PATHS] = {.name = "_paths",
        COLUMNS({"id"}, {"path"})},
    [PD_FUNCTIONS] = {.name = "_functions",
        COLUMNS({"id"}, {"object"}, {"name"}, {"short_name"})},
    [PD_CONTENTS] = {.name = "_contents",
        COLUMNS({"id"}, {"hash"}, {"bytes"})},
    [PD_RANGES] = {.name = "_ranges", .has_recording_id = true, .by_recording_id = true,
        .is_replaced = true,
        COLUMNS({"name"}, {"first_id"}, {"last_id"})},
    [PD_TAGS] = {.name = "_tags", .has_recording_id = true, .by_recording_id = true,
        .is_replaced = true,
        COLUMNS({"key"}, {"value"})},
    [PD_HEADERS] = {.name = "_headers", .has_recording_id = true, .by_recording_id = true,
        COLUMNS({"name"}, {"value"})},
    [PD_HEALTH] = {.name = "_health", .has_recording_id = true, .by_recording_id = true,
        COLUMNS({"problem"}, {"object"}, {"reason"}, {"count"}, {"total"}, {"impact"}, {"detail"},
                {"remedy"}, {"object_id", PD_OBJECTS})},
    [PD_IDENTITIES] = {.name = "_identities",
        COLUMNS({"object_id", PD_OBJECTS}, {"time_ns"}, {"pid"}, {"address"}, {"length"}, {"pgoff"},
                {"major"}, {"minor"}, {"inode"}, {"inode_generation"}, {"mapped_build_id"},
                {"listed_build_id"}, {"anchor"}, {"started_since"}, {"parent_pid"})},
    [PD_PLACEMENTS] = {.name = "_placements", .owner = 1,
        COLUMNS({"space_id"}, {"object_id", PD_OBJECTS}, {"placement"}, {"bias"})},
    [PD_LOCATIONS] = {.name = "_locations", .order = "frame_id, level", .is_in_order = true,
        COLUMNS({"frame_id", PD_FRAMES}, {"level"}, {"function_id"}, {"path_id", PD_PATHS},
                {"line"}, {"inlined"}, {"elf_address"}, {"symbol_offset"})},
    [PD_THREAD_NAMES] = {.name = "_thread_names",
        COLUMNS({"thread_id", PD_THREADS}, {"time_ns"}, {"comm"}, {"exec"})},
    [PD_NAMESPACES] = {.name = "_namespaces",
        COLUMNS({"thread_id", PD_THREADS}, {"time_ns"}, {"net_ns"}, {"uts_ns"}, {"ipc_ns"},
                {"pid_ns"}, {"user_ns"}, {"mnt_ns"}, {"cgroup_ns"})},
    [PD_CGROUPS] = {.name = "_cgroups", .has_recording_id = true, .by_recording_id = true,
        COLUMNS({"cgroup_id"}, {"path"})},
    [PD_MAPPINGS] = {.name = "_mappings", .has_recording_id = true, .by_recording_id = true,
        .is_in_order = true, .index = "_mappings_by_recording",
        COLUMNS({"pid"}, {"tid"}, {"time_ns"}, {"address"}, {"length"}, {"pgoff"},
                {"path_id", PD_PATHS}, {"prot"}, {"flags"}, {"major"}, {"minor"}, {"inode"},
                {"inode_generation"}, {"build_id"})},
    [PD_WAKEUPS] = {.name = "_wakeups", .is_in_order = true,
        COLUMNS({"interval_id", PD_INTERVALS}, {"sleep"}, {"runnable_ns"}, {"waker"},
                {"waker_task_id", PD_TASKS}, {"waker_stack_id", PD_STACKS})},
    [PD_SYSCALLS] = {.name = "_syscalls", .has_recording_id = true, .by_recording_id = true,
        .order = "position", .is_in_order = true,
        COLUMNS({"position"}, {"time_ns"}, {"duration_ns"}, {"task_id", PD_TASKS}, {"cpu"},
                {"number"}, {"name"}, {"result"}, {"error"}, {"stack_id", PD_STACKS})},
    [PD_SPANS] = {.name = "_spans", .has_recording_id = true, .by_recording_id = true,
        .order = "position", .is_in_order = true,
        COLUMNS({"position"}, {"thread_id", PD_THREADS}, {"time_ns"}, {"duration_ns"}, {"name"})},
    [PD_RESIDENT] = {.name = "_resident", .has_recording_id = true, .by_recording_id = true,
        .order = "position", .is_in_order = true,
        COLUMNS({"position"}, {"sample_id", PD_SAMPLES}, {"time_ns"}, {"end_ns"}, {"bytes"},
                {"freed"}, {"explained"})},
    [PD_EXACT_EVENTS] = {.name = "_exact_events", COLUMNS({"event_id", PD_EVENTS})},
    [PD_USAGE] = {.name = "_usage", .has_recording_id = true, .by_recording_id = true,
        .is_replaced = true,
        COLUMNS({"elapsed_ns"}, {"peak_memory_bytes"})},
    [PD_INFERENCE] = {.name = "_inference", .has_recording_id = true, .by_recording_id = true,
        .is_replaced = true,
        COLUMNS({"restored"}, {"joined"}, {"partial"})},
    [PD_COMMANDS] = {.name = "_commands", .has_recording_id = true, .by_recording_id = true,
        .is_replaced = true,
        COLUMNS({"space_id"}, {"process_id", PD_THREADS}, {"source_space_id"}, {"arguments"})},
    [PD_WEIGHTS] = {.name = "_weights",
        COLUMNS({"event_id", PD_EVENTS}, {"task_id", PD_TASKS}, {"stack_id", PD_STACKS},
                {"samples"}, {"period"})},
    [PD_FIELDS] = {.name = "_fields", .is_in_order = true,
        COLUMNS({"sample_id", PD_SAMPLES}, {"fields", PD_FIELDS})},
    [PD_ACCESSES] = {.name = "_accesses", .is_in_order = true,
        COLUMNS({"sample_id", PD_SAMPLES}, {"address"}, {"path_id", PD_PATHS}, {"offset"},
                {"physical_address"}, {"page_size"}, {"weight"}, {"instruction_latency"},
                {"data_src"}, {"operation"}, {"level"}, {"hit"}, {"remote"}, {"snoop"}, {"tlb"},
                {"tlb_hit"}, {"locked"})},
    [PD_BRANCHES] = {.name = "_branches", .order = "sample_id, position", .is_in_order = true,
        COLUMNS({"sample_id", PD_SAMPLES}, {"position"}, {"from_address"},
                {"from_frame_id", PD_FRAMES}, {"to_address"}, {"to_frame_id", PD_FRAMES},
                {"mispredicted"}, {"cycles"}, {"in_transaction"}, {"aborted"}, {"type"})},
    [PD_GAPS] = {.name = "_gaps", .has_recording_id = true, .by_recording_id = true,
        COLUMNS({"kind"}, {"event_id", PD_EVENTS}, {"cpu"}, {"start_ns"}, {"end_ns"}, {"lost"})},
    [PD_SYMBOLS] = {.name = "_symbols", .is_replaced = true,
        COLUMNS({"object_id", PD_OBJECTS}, {"offset"}, {"name"})},
    [PD_OPERANDS] = {.name = "_operands", .is_replaced = true,
        COLUMNS({"object_id", PD_OBJECTS}, {"offset"}, {"exact"}, {"operand"}, {"type"}, {"member"})},
    [PD_CODE] = {.name = "_code",
        .on_conflict = "ON CONFLICT DO UPDATE SET size = excluded.size, address = excluded.address, "
                       "content_id = coalesce(excluded.content_id, content_id), "
                       "fingerprint = excluded.fingerprint",
        COLUMNS({"object_id", PD_OBJECTS}, {"offset"}, {"placement"}, {"size"}, {"address"},
                {"content_id", PD_CONTENTS}, {"fingerprint"})},
    [PD_SOURCES] = {.name = "_sources",
        .on_conflict = "ON CONFLICT DO UPDATE SET checksum = excluded.checksum, "
                       "built_ns = excluded.built_ns, "
                       "written_ns = coalesce(excluded.written_ns, written_ns), "
                       "content_id = coalesce(excluded.content_id, content_id)",
        COLUMNS({"object_id", PD_OBJECTS}, {"path_id", PD_PATHS}, {"checksum"}, {"built_ns"},
                {"written_ns"}, {"content_id", PD_CONTENTS})},
    [PD_TOTALS] = {.name = "_totals", .is_in_order = true, .index = "_totals_by_event",
        COLUMNS({"event_id", PD_EVENTS}, {"function_id"}, {"self_samples"}, {"self_period"},
                {"total_samples"}, {"total_period"})},
    [PD_OVERLAPS] = {.name = "_overlaps", .is_replaced = true,
        COLUMNS({"event_id", PD_EVENTS}, {"functions"}, {"samples"}, {"period"})},
    [PD_CALLS] = {.name = "_calls", .is_in_order = true, .index = "_calls_by_event",
        COLUMNS({"event_id", PD_EVENTS}, {"caller_id"}, {"callee_id"}, {"samples"}, {"period"})},
    [PD_WAKERS] = {.name = "_wakers", .is_replaced = true,
        COLUMNS({"stack_id", PD_STACKS}, {"waker"})},
    [PD_SAMPLED] = {.name = "_sampled", .has_recording_id = true, .is_in_order = true,
        COLUMNS({"stack_id", PD_STACKS}, {"bit"})},
    [PD_PRESENCE] = {.name = "_presence", .has_recording_id = true, .by_recording_id = true,
        .is_in_order = true,
        COLUMNS({"block"}, {"function_id"}, {"first_stack_id", PD_STACKS},
                {"last_stack_id", PD_STACKS}, {"skipped"}, {"bits"})},
    [PD_PACKS] = {.name = "_packs", .has_recording_id = true, .by_recording_id = true,
        .order = "rowid",
        COLUMNS({"part"}, {"earliest_ns"}, {"latest_ns"}, {"bytes"})},
};
// clang-format on

const enum pd_table pd_row_tables[PD_ROW_KINDS] = {
    [PD_ROW_THREAD] = PD_THREADS,
    [PD_ROW_THREAD_NAME] = PD_THREAD_NAMES,
    [PD_ROW_NAMESPACES] = PD_NAMESPACES,
    [PD_ROW_CGROUP] = PD_CGROUPS,
    [PD_ROW_TASK] = PD_TASKS,
    [PD_ROW_MAPPING] = PD_MAPPINGS,
    [PD_ROW_PLACEMENT] = PD_PLACEMENTS,
    [PD_ROW_FIELDS] = PD_FIELDS,
    [PD_ROW_ACCESS] = PD_ACCESSES,
    [PD_ROW_BRANCH] = PD_BRANCHES,
    [PD_ROW_SYSCALL] = PD_SYSCALLS,
    [PD_ROW_SPAN] = PD_SPANS,
    [PD_ROW_RESIDENT] = PD_RESIDENT,
    [PD_ROW_USAGE] = PD_USAGE,
    [PD_ROW_INFERENCE] = PD_INFERENCE,
    [PD_ROW_COMMAND] = PD_COMMANDS,
    [PD_ROW_GAP] = PD_GAPS,
    [PD_ROW_HEADER] = PD_HEADERS,
    [PD_ROW_FINDING] = PD_HEALTH,
    [PD_ROW_OPERAND] = PD_OPERANDS,
    [PD_ROW_EXACT_EVENT] = PD_EXACT_EVENTS,
    [PD_ROW_SYMBOL] = PD_SYMBOLS,
    [PD_ROW_CODE] = PD_CODE,
    [PD_ROW_SOURCE] = PD_SOURCES,
    [PD_ROW_TAG] = PD_TAGS,
};

const char *const pd_object_kind_names[PD_OBJECT_KINDS] = {
    [PD_OBJECT_USER] = "user",     [PD_OBJECT_VDSO] = "vdso",     [PD_OBJECT_JIT] = "jit",
    [PD_OBJECT_KERNEL] = "kernel", [PD_OBJECT_MODULE] = "module", [PD_OBJECT_BPF] = "bpf"};

const char *const pd_status_names[PD_STATUSES] = {[PD_MISSING] = "missing",
                                                  [PD_MISMATCHED] = "mismatched",
                                                  [PD_UNVERIFIED] = "unverified",
                                                  [PD_VERIFIED] = "verified"};

static perfdata_error *keep_range(void *context, sqlite3_stmt *row)
{
    struct pd_ids *ids = context;
    int64_t first = sqlite3_column_int64(row, 1), last = sqlite3_column_int64(row, 2);
    if (first < 1 || first > INT64_MAX / 2 || last < first - 1 || last - (first - 1) >= UINT32_MAX)
        return NULL;
    for (enum pd_table table = PD_EVENTS; table <= PD_LAST_NUMBERED; table++)
        if (pd_same_text(pd_sql_text(row, 0), pd_tables[table].name))
            ids->in[table] = (struct pd_id_range){.base = first - 1, .count = last - (first - 1)};
    return NULL;
}

perfdata_error *pd_read_ids(sqlite3 *sql, int64_t recording_id, struct pd_ids *ids)
{
    if (recording_id < 1)
        return pd_damaged("a recording has the id %lld", (long long)recording_id);
    for (enum pd_table table = PD_EVENTS; table <= PD_LAST_NUMBERED; table++)
        ids->in[table].count = -1;
    ids->in[PD_RECORDINGS] = (struct pd_id_range){.base = recording_id - 1, .count = 1};
    TRY(pd_sql_each(sql, keep_range, ids,
                    "SELECT name, first_id, last_id FROM _ranges WHERE recording_id = %lld",
                    (long long)recording_id));
    for (enum pd_table table = PD_EVENTS; table <= PD_LAST_NUMBERED; table++)
        if (ids->in[table].count < 0)
            return pd_damaged("recording %lld has no valid ids in %s", (long long)recording_id,
                              pd_tables[table].name);
    return NULL;
}

static struct pd_table_column owner_of(const struct pd_table_shape *shape)
{
    return shape->by_recording_id
               ? (struct pd_table_column){.name = "recording_id", .refers_to = PD_RECORDINGS}
               : shape->columns[shape->owner];
}

struct pd_condition pd_owned_by(enum pd_table table, const struct pd_ids *ids)
{
    struct pd_table_column owner = owner_of(&pd_tables[table]);
    long long first = ids->in[owner.refers_to].base + 1,
              last = first - 1 + ids->in[owner.refers_to].count;
    struct pd_condition condition;
    if (first == last)
        snprintf(condition.text, sizeof condition.text, "%s = %lld", owner.name, first);
    else
        snprintf(condition.text, sizeof condition.text, "%s BETWEEN %lld AND %lld", owner.name,
                 first, last);
    return condition;
}

struct row_reader {
    const struct pd_table_shape *shape;
    const struct pd_ids *ids;
    pd_row_fn *visit;
    void *context;
};

static perfdata_error *read_row(void *context, sqlite3_stmt *statement)
{
    const struct row_reader *reader = context;
    struct pd_value row[PD_MOST_COLUMNS];
    for (size_t i = 0; i < reader->shape->column_count; i++) {
        const struct pd_table_column *column = &reader->shape->columns[i];
        TRY(pd_sql_value(statement, (int)i, &row[i]));
        if (!column->refers_to || column->refers_to > PD_LAST_NUMBERED || !row[i].type)
            continue;
        struct pd_id_range range = reader->ids->in[column->refers_to];
        int64_t id = pd_integer_of(row[i]);
        if (id <= range.base || id - range.base > range.count)
            return pd_damaged("%s %lld does not exist in its recording", column->name,
                              (long long)id);
        row[i].integer -= range.base;
    }
    return reader->visit(reader->context, row);
}

static perfdata_error *prepare_reading(sqlite3 *sql, enum pd_table table, bool with_texts,
                                       sqlite3_stmt **statement)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    sqlite3_str *list = sqlite3_str_new(NULL);
    for (size_t i = 0; i < shape->column_count; i++) {
        enum pd_table shared = with_texts ? shape->columns[i].refers_to : PD_NO_TABLE;
        sqlite3_str_appendf(list,
                            shared == PD_PATHS ? "%s(SELECT path FROM _paths WHERE id = t.%s)"
                            : shared == PD_CONTENTS
                                ? "%s(SELECT bytes FROM _contents WHERE id = t.%s)"
                            : shared == PD_FIELDS ? "%s" PD_FIELDS_OF_T
                                                  : "%st.%s",
                            i ? ", " : "", shape->columns[i].name);
    }
    char *columns = sqlite3_str_finish(list);
    TRY_ALLOC(columns);
    struct pd_table_column owner = owner_of(shape);
    return pd_sql_prepare(sql, statement, "SELECT %z FROM %s t WHERE %s %s ORDER BY %s", columns,
                          shape->name, owner.name,
                          owner.refers_to == PD_RECORDINGS ? "= ?1" : "BETWEEN ?1 AND ?2",
                          shape->order ?: owner.name);
}

static perfdata_error *read_prepared(sqlite3_stmt *statement, struct row_reader reader)
{
    struct pd_id_range range = reader.ids->in[owner_of(reader.shape).refers_to];
    int status;
    sqlite3_bind_int64(statement, 1, range.base + 1);
    if (sqlite3_bind_parameter_count(statement) > 1)
        sqlite3_bind_int64(statement, 2, range.base + range.count);
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        TRY(read_row(&reader, statement));
    return status == SQLITE_DONE ? NULL : pd_sql_error(sqlite3_db_handle(statement));
}

perfdata_error *pd_read_rows(sqlite3 *sql, enum pd_table table, const struct pd_ids *ids,
                             bool with_texts, pd_row_fn *visit, void *context)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(prepare_reading(sql, table, with_texts, &statement));
    return read_prepared(statement, (struct row_reader){&pd_tables[table], ids, visit, context});
}

perfdata_error *pd_read_rows_again(sqlite3 *sql, struct pd_row_readers *readers,
                                   enum pd_table table, const struct pd_ids *ids, pd_row_fn *visit,
                                   void *context)
{
    AUTO_FINALIZE sqlite3_stmt *statement = readers ? TAKE(readers->of[table]) : NULL;
    if (!statement)
        TRY(prepare_reading(sql, table, false, &statement));
    TRY(read_prepared(statement, (struct row_reader){&pd_tables[table], ids, visit, context}));
    sqlite3_reset(statement);
    if (readers)
        SWAP(readers->of[table], statement);
    return NULL;
}

void pd_row_readers_free(struct pd_row_readers *readers)
{
    for (size_t i = 0; i < COUNT_OF(readers->of); i++)
        sqlite3_finalize(TAKE(readers->of[i]));
}

perfdata_error *pd_delete_rows(sqlite3 *sql, enum pd_table table, const struct pd_ids *ids)
{
    return pd_sql_run(sql, "DELETE FROM main.%s WHERE %s", pd_tables[table].name,
                      pd_owned_by(table, ids).text);
}
