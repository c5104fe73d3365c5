#include "import/tasks.h"

#include "import/commands.h"

static perfdata_error *add_mapping(void *context, const struct pd_mmap *mmap, uint64_t time)
{
    const struct pd_tasks *tasks = context;
    char id[PD_BUILD_ID_TEXT_SIZE];
    return pd_sink_row(tasks->sink,
                       (struct pd_mapping_row){
                           .pid = pd_integer(mmap->pid),
                           .tid = pd_integer(mmap->tid),
                           .time_ns = pd_nonzero(time),
                           .address = pd_integer(mmap->start),
                           .length = pd_integer(mmap->length),
                           .pgoff = pd_integer(mmap->pgoff),
                           .path = pd_string(mmap->path),
                           .protection = PD_INTEGER_IF(mmap->has_protection, mmap->protection),
                           .flags = PD_INTEGER_IF(mmap->has_protection, mmap->flags),
                           .major = PD_INTEGER_IF(mmap->has_inode, mmap->major),
                           .minor = PD_INTEGER_IF(mmap->has_inode, mmap->minor),
                           .inode = PD_INTEGER_IF(mmap->has_inode, mmap->inode),
                           .generation = PD_INTEGER_IF(mmap->has_inode, mmap->generation),
                           .build_id = pd_string(pd_build_id_text(id, &mmap->build_id)),
                       });
}

static perfdata_error *add_name(void *context, const struct pd_thread *thread, uint64_t time,
                                bool exec)
{
    const struct pd_tasks *tasks = context;
    const struct pd_process *process = thread->process;
    if (process->command_space && process->command_space != process->space_id)
        TRY(pd_sink_row(tasks->sink, (struct pd_command_row){
                                         .space = pd_integer(process->space_id),
                                         .process = pd_integer(process->id),
                                         .source_space = pd_integer(process->command_space)}));
    return pd_sink_row(tasks->sink, (struct pd_thread_name_row){.thread = pd_integer(thread->id),
                                                                .time_ns = pd_nonzero(time),
                                                                .comm = pd_string(thread->comm),
                                                                .exec = pd_integer(exec)});
}

static perfdata_error *add_namespaces(void *context, const struct pd_thread *thread, uint64_t time,
                                      const uint64_t inodes[PD_NAMESPACE_COUNT])
{
    const struct pd_tasks *tasks = context;
    struct pd_namespaces_row row = {.thread = pd_integer(thread->id), .time_ns = pd_nonzero(time)};
    for (size_t i = 0; i < PD_NAMESPACE_COUNT; i++)
        row.inodes[i] = pd_nonzero(inodes[i]);
    return pd_sink_row(tasks->sink, row);
}

static perfdata_error *add_thread(void *context, const struct pd_thread *thread)
{
    const struct pd_tasks *tasks = context;
    return pd_sink_row(tasks->sink,
                       (struct pd_thread_row){
                           .number = pd_integer(thread->id),
                           .process = pd_nonzero(thread->process->id),
                           .parent = pd_nonzero(thread->parent_id),
                           .pid = pd_integer(thread->process->pid),
                           .tid = pd_integer(thread->tid),
                           .parent_pid = PD_INTEGER_IF(thread->parent_pid >= 0, thread->parent_pid),
                           .comm = pd_string(thread->comm),
                           .start_ns = pd_nonzero(thread->start),
                           .end_ns = pd_nonzero(thread->end),
                       });
}

struct pd_observer pd_tasks_observer(struct pd_tasks *tasks)
{
    return (struct pd_observer){.mapped = add_mapping,
                                .named = add_name,
                                .entered = add_namespaces,
                                .forgotten = add_thread,
                                .context = tasks};
}

perfdata_error *pd_task_of(struct pd_tasks *tasks, struct pd_thread *thread, bool identified,
                           uint64_t cgroup, uint32_t *task)
{
    const struct pd_process *process = thread->process;
    bool current = thread->task && thread->task_space == process->space_id &&
                   (!cgroup || thread->task_cgroup == cgroup);
    if (!current) {
        thread->task = ++tasks->count;
        thread->task_space = process->space_id;
        thread->task_cgroup = cgroup ? cgroup : thread->task_cgroup;
        TRY(pd_sink_row(tasks->sink, (struct pd_task_row){
                                         .number = pd_integer(thread->task),
                                         .thread = pd_integer(thread->id),
                                         .pid = PD_INTEGER_IF(identified, process->pid),
                                         .tid = PD_INTEGER_IF(identified, thread->tid),
                                         .comm = pd_string(thread->comm),
                                         .space = pd_integer(process->space_id),
                                         .mount_namespace = pd_nonzero(thread->mount_namespace),
                                         .cgroup = pd_nonzero(thread->task_cgroup),
                                     }));
    }
    *task = thread->task;
    return NULL;
}

static perfdata_error *write_command(struct pd_tasks *tasks, struct pd_exec *exec,
                                     const char *command)
{
    exec->comm = NULL;
    return pd_sink_row(tasks->sink, (struct pd_command_row){.space = pd_integer(exec->space),
                                                            .process = pd_integer(exec->process),
                                                            .arguments = pd_string(command)});
}

perfdata_error *pd_tasks_exec(struct pd_tasks *tasks, const struct pd_thread *thread,
                              const struct pd_header *header, const struct pd_perf_sample *sample)
{
    AUTO_VEC pd_chars text = {0};
    struct pd_process *process = thread->process;
    uint64_t count;
    TRY(pd_read_command(header, sample, &text, &count));
    if (!sample->stack.at ||
        (process->command_space && process->command_space != process->space_id))
        return NULL;
    if (!pd_map_get(&tasks->exec_places, process->space_id)) {
        TRY(VEC_PUSH(&tasks->execs, (struct pd_exec){process->space_id, process->id,
                                                     thread->comm ?: "[unknown]", count != 1}));
        TRY(pd_map_add(&tasks->exec_places, process->space_id, tasks->execs.count));
    }
    process->command_space = process->space_id;
    struct pd_exec *exec =
        &tasks->execs.items[pd_map_get(&tasks->exec_places, process->space_id) - 1];
    return text.count && exec->comm ? write_command(tasks, exec, text.items) : NULL;
}

perfdata_error *pd_tasks_finish(struct pd_tasks *tasks, uint64_t *without_arguments)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    VEC_FOREACH (exec, &tasks->execs) {
        if (!exec->comm)
            continue;
        const char *command =
            pd_arena_printf(&arena, "%s%s", exec->comm, exec->has_arguments ? " ..." : "");
        TRY_ALLOC(command);
        *without_arguments += exec->has_arguments;
        TRY(write_command(tasks, exec, command));
    }
    return NULL;
}

perfdata_error *pd_tasks_cgroup(struct pd_tasks *tasks, perfdata_reader *reader,
                                const struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(&reader->header, record);
    uint64_t id = pd_u64(&in);
    const char *path = pd_text(&in);
    reader->damaged_records += in.failed;
    if (in.failed || pd_map_get(&tasks->cgroups, id))
        return NULL;
    TRY(pd_map_add(&tasks->cgroups, id, true));
    return pd_sink_row(tasks->sink,
                       (struct pd_cgroup_row){.cgroup = pd_integer(id), .path = pd_string(path)});
}

void pd_tasks_free(struct pd_tasks *tasks)
{
    pd_map_free(&tasks->cgroups);
    VEC_FREE(&tasks->execs);
    pd_map_free(&tasks->exec_places);
}
