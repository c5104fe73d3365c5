/* The rows about threads, their namespaces and cgroups, and mappings. */
#include "import/importer.h"

static perfdata_error *write_mapping(void *context, const struct pd_mmap *mmap, uint64_t time)
{
    struct pd_importer *importer = context;
    uint32_t path;
    TRY(pd_strings_add(&importer->profile.paths, mmap->path, &path));
    char id[2 * PD_BUILD_ID_SIZE + 1];
    pd_hex(id, mmap->build_id.bytes, mmap->build_id.size);
    return PD_INSERT(
        importer->writer, PD_MAPPINGS, pd_recording_id(importer), INT(mmap->pid), INT(mmap->tid),
        pd_nonzero(time), INT(mmap->start), INT(mmap->length), INT(mmap->pgoff),
        pd_id(importer, PD_PATHS, path), INT_IF(mmap->has_protection, mmap->protection),
        INT_IF(mmap->has_protection, mmap->flags), INT_IF(mmap->has_inode, mmap->major),
        INT_IF(mmap->has_inode, mmap->minor), INT_IF(mmap->has_inode, mmap->inode),
        INT_IF(mmap->has_inode, mmap->generation), TEXT(*id ? id : NULL));
}

static perfdata_error *write_name(void *context, const struct pd_thread *thread, uint64_t time,
                                  bool exec)
{
    struct pd_importer *importer = context;
    return PD_INSERT(importer->writer, PD_THREAD_NAMES, pd_id(importer, PD_THREADS, thread->id),
                     pd_nonzero(time), TEXT(thread->comm), INT(exec));
}

static perfdata_error *write_namespaces(void *context, const struct pd_thread *thread,
                                        uint64_t time, const uint64_t inodes[PD_NAMESPACE_COUNT])
{
    struct pd_importer *importer = context;
    struct pd_cell cells[2 + PD_NAMESPACE_COUNT] = {pd_id(importer, PD_THREADS, thread->id),
                                                    pd_nonzero(time)};
    for (size_t i = 0; i < PD_NAMESPACE_COUNT; i++)
        cells[2 + i] = pd_nonzero(inodes[i]);
    return pd_writer_add(importer->writer, PD_NAMESPACES, cells, COUNT_OF(cells));
}

static perfdata_error *write_thread(void *context, const struct pd_thread *thread)
{
    struct pd_importer *importer = context;
    return PD_INSERT(importer->writer, PD_THREADS, pd_id(importer, PD_THREADS, thread->id),
                     pd_recording_id(importer), pd_id(importer, PD_THREADS, thread->process->id),
                     pd_id(importer, PD_THREADS, thread->parent_id), INT(thread->process->pid),
                     INT(thread->tid), INT_IF(thread->parent_pid >= 0, thread->parent_pid),
                     TEXT(thread->comm), pd_nonzero(thread->start), pd_nonzero(thread->end));
}

struct pd_observer pd_import_observer(struct pd_importer *importer)
{
    return (struct pd_observer){write_mapping, write_name, write_namespaces, write_thread,
                                importer};
}

perfdata_error *pd_import_task(struct pd_importer *importer, struct pd_thread *thread,
                               bool identified, uint64_t cgroup, uint32_t *task)
{
    const struct pd_process *process = thread->process;
    bool current = thread->task && thread->task_space == process->space_id &&
                   (!cgroup || thread->task_cgroup == cgroup);
    if (!current) {
        thread->task = ++importer->task_count;
        thread->task_space = process->space_id;
        thread->task_cgroup = cgroup ? cgroup : thread->task_cgroup;
        TRY(PD_INSERT(importer->writer, PD_TASKS, pd_id(importer, PD_TASKS, thread->task),
                      pd_id(importer, PD_THREADS, thread->id), INT_IF(identified, process->pid),
                      INT_IF(identified, thread->tid), TEXT(thread->comm), INT(process->space_id),
                      pd_nonzero(thread->mount_namespace), pd_nonzero(thread->task_cgroup)));
    }
    *task = thread->task;
    return NULL;
}

perfdata_error *pd_import_cgroup(struct pd_importer *importer, const struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(&importer->reader->header, record);
    uint64_t id = pd_u64(&in);
    const char *path = pd_text(&in);
    importer->reader->damaged_records += in.failed;
    if (in.failed || pd_map_get(&importer->cgroups, id))
        return NULL;
    TRY(pd_map_add(&importer->cgroups, id, true));
    return PD_INSERT(importer->writer, PD_CGROUPS, pd_recording_id(importer), INT(id), TEXT(path));
}
