#include "store/read/tasks.h"

/* The columns of both queries. Those of a life follow. */
enum {
    PID,
    TID,
    COMM,
    PROCESS_COMM,
    THREAD,
    PROCESS,
    CGROUP,
    COMMAND,
    PARENT,
    START,
    END,
    WORKLOAD_START /* NULL unless it is the command that perf started */
};

struct reader {
    const struct pd_stored *stored;
    struct pd_snapshot *snapshot;
    int64_t has_commands;
};

static uint32_t life_of(const struct reader *reader, sqlite3_stmt *row, int column)
{
    int64_t id = sqlite3_column_int64(row, column);
    struct pd_id_range ids = reader->stored->ids.in[PD_THREADS];
    return id > ids.base && id - ids.base < (int64_t)reader->snapshot->lives.count ? id - ids.base
                                                                                   : 0;
}

/* A process that began before the recording is known by its name. */
static perfdata_error *read_task(const struct reader *reader, sqlite3_stmt *row,
                                 struct pd_task *task)
{
    struct pd_value values[PARENT];
    for (int i = 0; i < PARENT; i++)
        TRY(pd_sql_value(row, i, &values[i]));
    *task = (struct pd_task){
        .pid = values[PID].type ? pd_integer_of(values[PID]) : PD_UNKNOWN,
        .tid = values[TID].type ? pd_integer_of(values[TID]) : PD_UNKNOWN,
        .thread = pd_integer_of(values[THREAD]),
        .process = pd_integer_of(values[PROCESS]),
        .comm = pd_string_of(values[COMM]),
        .process_comm = pd_string_of(values[PROCESS_COMM]),
        .cgroup = pd_string_of(values[CGROUP]),
        .command = pd_string_of(values[COMMAND]),
        .life = life_of(reader, row, THREAD),
    };
    if (!task->command && reader->has_commands)
        task->command = task->pid == task->tid ? task->comm : task->process_comm;
    const char **texts[] = {&task->comm, &task->process_comm, &task->cgroup, &task->command};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        TRY(pd_strings_intern_valid(&reader->snapshot->recording.texts, texts[i]));
    return NULL;
}

static perfdata_error *add_task(void *context, sqlite3_stmt *row)
{
    const struct reader *reader = context;
    struct pd_snapshot *snapshot = reader->snapshot;
    struct pd_task task;
    TRY(read_task(reader, row, &task));
    snapshot->lives.items[task.life].task = task.life ? snapshot->tasks.count : 0;
    return VEC_PUSH(&snapshot->tasks, task);
}

static perfdata_error *add_life(void *context, sqlite3_stmt *row)
{
    const struct reader *reader = context;
    struct pd_snapshot *snapshot = reader->snapshot;
    struct pd_task task;
    TRY(read_task(reader, row, &task));
    if (!task.life)
        return NULL;
    struct pd_life *life = &snapshot->lives.items[task.life];
    const struct pd_task *last = &snapshot->tasks.items[life->task];
    bool is_shown = life->task && last->comm == task.comm && last->command == task.command;
    task.cgroup = last->cgroup;
    bool is_workload = sqlite3_column_type(row, WORKLOAD_START) != SQLITE_NULL;
    int64_t start = sqlite3_column_int64(row, is_workload ? WORKLOAD_START : START);
    *life = (struct pd_life){.start = MAX(start, 0),
                             .end = MAX(sqlite3_column_int64(row, END), 0),
                             .recording_id = snapshot->recording.id,
                             .process = life_of(reader, row, PROCESS),
                             .parent = life_of(reader, row, PARENT),
                             .task = is_shown ? life->task : snapshot->tasks.count,
                             .is_workload = is_workload};
    return is_shown ? NULL : VEC_PUSH(&snapshot->tasks, task);
}

/* Few recordings have commands, and this join takes long to compile. */
#define COMMAND_OF(reader, condition)                                                              \
    ((reader)->has_commands                                                                        \
         ? "(SELECT s.arguments FROM _commands c JOIN _commands s ON s.recording_id = "            \
           "c.recording_id AND s.space_id = coalesce(c.source_space_id, c.space_id) "              \
           "WHERE " condition ")"                                                                  \
         : "NULL")

static perfdata_error *read_tasks(struct reader *reader)
{
    const struct pd_stored *stored = reader->stored;
    struct pd_id_range tasks = stored->ids.in[PD_TASKS];
    TRY(pd_sql_each(
        stored->sql, add_task, reader,
        "SELECT t.pid, t.tid, t.comm, coalesce(p.comm, t.comm), t.thread_id, h.process_id, "
        "(SELECT path FROM _cgroups WHERE recording_id = r.id AND cgroup_id = t.cgroup_id), %s "
        "FROM _recordings r, _tasks t LEFT JOIN _threads h ON h.id = t.thread_id "
        "LEFT JOIN _threads p ON p.id = h.process_id "
        "WHERE r.id = %lld AND t.id > %lld AND t.id <= %lld ORDER BY t.id",
        COMMAND_OF(reader, "c.recording_id = r.id AND c.space_id = t.space_id"),
        (long long)pd_recording_id(&stored->ids), (long long)tasks.base,
        (long long)tasks.base + tasks.count));
    return (int64_t)reader->snapshot->tasks.count - 1 == tasks.count
               ? NULL
               : pd_damaged("rows of %s are missing", "_tasks");
}

/* perf names its child perf-exec, and turns the events on as that execs. */
static perfdata_error *read_lives(struct reader *reader, const char *threads)
{
    return pd_sql_each(
        reader->stored->sql, add_life, reader,
        "SELECT pid, tid, comm, "
        "coalesce((SELECT comm FROM _threads WHERE id = h.process_id), comm), "
        "id, process_id, NULL, %s, parent_id, start_ns, end_ns, "
        "(SELECT iif(max(comm = 'perf-exec'), coalesce(min(time_ns), 0), NULL) "
        "FROM _thread_names WHERE thread_id = h.id AND h.start_ns IS NULL) "
        "FROM _threads h WHERE %s ORDER BY id",
        COMMAND_OF(reader, "c.process_id = h.process_id ORDER BY c.space_id DESC LIMIT 1"),
        threads);
}

perfdata_error *pd_read_tasks(const struct pd_stored *stored, struct pd_snapshot *snapshot)
{
    struct reader reader = {.stored = stored, .snapshot = snapshot};
    struct pd_condition threads = pd_owned_by(PD_THREADS, &stored->ids);
    int64_t count = 0;
    TRY(pd_sql_integer(stored->sql, &reader.has_commands,
                       "SELECT 1 FROM _commands WHERE recording_id = %lld LIMIT 1",
                       (long long)pd_recording_id(&stored->ids)));
    TRY(pd_sql_integer(stored->sql, &count, "SELECT count(*) FROM _threads WHERE %s",
                       threads.text));
    TRY(VEC_EXTEND(&snapshot->lives, (size_t)count + 1));
    TRY(read_tasks(&reader));
    return read_lives(&reader, threads.text);
}
