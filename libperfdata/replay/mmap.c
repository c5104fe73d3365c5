/* What a mapping record means: a file, JIT code, or a copy of text on huge pages. */
#include "replay/kernel_map.h"
#include "replay/roots.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static bool is_anonymous(const struct pd_mmap *mmap)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[heap]", "[stack",         "[anon",     "/dev/ashmem/"};
    /* A JIT shares a memfd between two mappings, one to write and one to run. A loader that is
     * given one maps it privately, like any library. */
    if (pd_starts_with(mmap->path, "/memfd:") && !mmap->build_id.size)
        return !(mmap->flags & MAP_PRIVATE) || mmap->protection & PROT_WRITE;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !mmap->build_id.size; i++)
        if (pd_starts_with(mmap->path, prefixes[i]))
            return true;
    return !*mmap->path;
}

static bool is_on_huge_pages(uint64_t start, uint64_t end)
{
    return start % HUGE_PAGE == 0 && end % HUGE_PAGE == 0;
}

/* Anonymous code over a file's code is either a copy of it, made to get huge pages, or something
 * new where a library was unloaded. The program itself is never unloaded, so whatever covers any of
 * its pieces is a copy, and a scene looks through that to what is `covered`. */
static perfdata_error *map_anonymous(struct pd_machine *machine, struct pd_process *process,
                                     uint64_t start, uint64_t end)
{
    TRY(pd_machine_jit(machine, process));
    const struct pd_mapping *old = pd_space_find(process->code, start);
    /* A JIT changes the protection of its pages all the time. */
    if (old && end <= old->end &&
        (!old->object || old->object == process->program || is_on_huge_pages(start, end)))
        return NULL;
    process->stamp = ++machine->stamp_count;
    if ((old = pd_space_before(process->code, end - 1)) && old->end > start) {
        process->mapped_stamp = process->stamp;
        process->covered = process->covered ?: pd_space_share(process->code);
    }
    return pd_space_insert(&process->code, (struct pd_mapping){start, end});
}

static bool continues(const struct pd_mapping *other, const struct pd_mapping *mapping)
{
    return other && other->object == mapping->object && other->bias == mapping->bias;
}

/* A process that moved its text to huge pages before the recording shows a hole in its file. */
static void fill_hole_before(const struct pd_process *process, struct pd_mapping *mapping)
{
    const struct pd_mapping *hole = pd_space_find(process->code, mapping->start - 1);
    if (!hole || hole->object || hole->end != mapping->start ||
        !is_on_huge_pages(hole->start, hole->end))
        return;
    const struct pd_mapping *before = pd_space_find(process->code, hole->start - 1);
    if (continues(before, mapping))
        mapping->start = hole->start;
}

/* Changes of protection cut a file's code into pieces, which are one again for a later copy. */
static void join_neighbours(const struct pd_process *process, struct pd_mapping *mapping)
{
    const struct pd_mapping *before = pd_space_find(process->code, mapping->start - 1);
    const struct pd_mapping *after = pd_space_find(process->code, mapping->end);
    if (continues(before, mapping))
        mapping->start = before->start;
    if (continues(after, mapping))
        mapping->end = after->end;
}

static perfdata_error *map_file(struct pd_machine *machine, struct pd_process *process,
                                struct pd_mapping mapping)
{
    fill_hole_before(process, &mapping);
    join_neighbours(process, &mapping);
    process->stamp = process->mapped_stamp = ++machine->stamp_count;
    if (process->covered)
        TRY(pd_space_insert(&process->covered, mapping));
    return pd_space_insert(&process->code, mapping);
}

static perfdata_error *map_user(struct pd_machine *machine, const struct pd_mmap *mmap)
{
    struct pd_thread *thread;
    TRY(pd_machine_thread(machine, mmap->pid, mmap->tid, &thread));
    struct pd_process *process = thread->process;
    if (pd_is_jitdump(mmap->path)) {
        const char *path = mmap->path;
        TRY(pd_strings_intern(&machine->names, &path));
        process->has_jitdump = true;
        process->stamp = process->mapped_stamp = ++machine->stamp_count;
        return pd_machine_jit_event(machine, process,
                                    (struct pd_jit_event){PD_JIT_ANNOUNCED, .path = path});
    }
    bool anonymous = is_anonymous(mmap), vdso = pd_starts_with(mmap->path, "[vdso");
    struct pd_mapping mapping = {mmap->start, pd_mmap_end(mmap),
                                 mmap->start - (vdso || anonymous ? 0 : mmap->pgoff), NULL};
    size_t known_objects = machine->objects->list.count;
    if (machine->keeps_data || (mmap->executable && !anonymous))
        TRY(pd_objects_intern(machine->objects, vdso ? PD_OBJECT_VDSO : PD_OBJECT_USER, mmap,
                              &mapping.object));
    if (machine->keeps_data)
        TRY(pd_space_insert(&process->data, mapping));
    if (!mmap->executable)
        return NULL;
    if (anonymous)
        return map_anonymous(machine, process, mapping.start, mapping.end);
    process->is_32_bit |= vdso && mapping.start <= UINT32_MAX;
    if (!process->program && !vdso)
        process->program = mapping.object;
    if (!vdso)
        TRY(pd_note_root(machine, process, mmap, mapping.object,
                         mapping.object->id > known_objects));
    /* A program changes the protection of its pages, which maps them again. */
    const struct pd_mapping *old =
        process->has_jitdump ? pd_space_find(process->code, mapping.start) : NULL;
    if (process->has_jitdump && (!old || old->object != mapping.object))
        TRY(pd_machine_jit_event(
            machine, process,
            (struct pd_jit_event){PD_JIT_COVERED, .start = mapping.start, .end = mapping.end}));
    return map_file(machine, process, mapping);
}

perfdata_error *pd_machine_map(struct pd_machine *machine, const struct pd_record *record)
{
    if (record->type == RECORD_KSYMBOL)
        return pd_machine_ksymbol(machine, record);
    struct pd_mmap mmap;
    if (!pd_decode_mmap(&machine->reader->header, record, &mmap)) {
        machine->reader->damaged_records++;
        return NULL;
    }
    TRY(machine->observer.mapped(machine->observer.context, &mmap, record->time));
    switch (record->misc & MISC_MODE) {
    case MODE_KERNEL:
        return pd_machine_map_kernel(machine, &mmap);
    case MODE_GUEST_KERNEL:
    case MODE_GUEST_USER:
        return NULL; /* a guest's addresses stay unnamed */
    default:
        return mmap.pid == -1 ? pd_machine_map_kernel(machine, &mmap) : map_user(machine, &mmap);
    }
}
