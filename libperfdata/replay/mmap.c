/* What a mapping record means: a file, JIT code, or a copy of text on huge pages. */
#include "replay/machine.h"

#include "format/simpleperf.h"

#include <sys/mman.h>

/* The kernel's half of the address space: its own text, its modules, and the code it generates. */

enum { KSYMBOL_REMOVED = 1, PAGE = 1 << 12, LARGEST_PAGE = 1 << 16 };

static perfdata_error *map_kernel_code(struct pd_machine *machine, enum pd_object_kind kind,
                                       const struct pd_mmap *mmap)
{
    struct pd_mapping mapping = {mmap->start, pd_mmap_end(mmap), mmap->start, NULL};
    TRY(pd_objects_intern(machine->objects, kind, mmap, &mapping.object));
    machine->kernel_stamp = ++machine->stamp_count;
    return pd_space_insert(&machine->modules, mapping);
}

/* The kernel's own map is often wrong about its extent, so it stands for all that no module has. */
static perfdata_error *machine_map_kernel(struct pd_machine *machine, const struct pd_mmap *mmap)
{
    if (!pd_starts_with(mmap->path, PD_KERNEL_PATH)) {
        /* The entry trampolines are aliases of kernel text; kptr_restrict zeroes the starts. */
        bool is_module = mmap->start && (*mmap->path == '/' || *mmap->path == '[');
        return is_module ? map_kernel_code(machine, PD_OBJECT_MODULE, mmap) : NULL;
    }
    if (machine->kernel)
        return NULL;
    struct pd_object model = {
        .kind = PD_OBJECT_KERNEL, .first = *mmap, .anchor = mmap->path + strlen(PD_KERNEL_PATH)};
    model.first.path = PD_KERNEL_PATH;
    TRY(pd_strings_intern(&machine->names, &model.anchor));
    machine->kernel_stamp = ++machine->stamp_count;
    return pd_objects_add(machine->objects, &model, &machine->kernel);
}

/* perf describes the BPF programs that are already loaded, and then the trampolines, for which it
 * makes up a length of one page. They share pages with the programs. */
static void end_before_next(const struct pd_machine *machine, struct pd_mmap *mmap)
{
    const struct pd_mapping *next;
    while ((next = pd_space_before(machine->modules, pd_mmap_end(mmap) - 1)) &&
           next->start > mmap->start)
        mmap->length = next->start - mmap->start;
}

static perfdata_error *machine_ksymbol(struct pd_machine *machine, const struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(&machine->reader->header, record);
    struct pd_mmap mmap = {.start = pd_u64(&in)};
    mmap.length = pd_u32(&in);
    pd_take(&in, 2); /* kind */
    bool removed = pd_u16(&in) & KSYMBOL_REMOVED;
    mmap.path = pd_text(&in);
    machine->reader->damaged_records += in.failed;
    if (in.failed)
        return NULL;
    if (!record->time && mmap.length && mmap.length % PAGE == 0 && mmap.length <= LARGEST_PAGE &&
        (pd_starts_with(mmap.path, "bpf_trampoline_") ||
         pd_starts_with(mmap.path, "bpf_dispatcher_")))
        end_before_next(machine, &mmap);
    if (!removed)
        return map_kernel_code(machine, PD_OBJECT_BPF, &mmap);
    machine->kernel_stamp = ++machine->stamp_count;
    return pd_space_erase(&machine->modules, mmap.start, pd_mmap_end(&mmap));
}

/* What a recording itself shows of containers, on whichever machine it is read.
 *
 * The command that perf starts sees the same files as perf. A process that starts later is in a
 * container if its dynamic loader is another file than the first that the recording has at that
 * path. perf can read a container's build ids only through a process that outlives the recording,
 * so one that was running before it began is not suspected. */

/* A container's files are on the device of its loader. Others may be the host's, in a volume. */
static void set_root(struct pd_machine *machine, const struct pd_process *process,
                     const struct pd_object *object)
{
    const struct pd_object *loader = process->loader;
    bool is_beside_loader = loader && object->first.major == loader->first.major &&
                            object->first.minor == loader->first.minor;
    if (process->root != PD_ROOT_OTHER || is_beside_loader)
        machine->objects->list.items[object->id - 1]->root = process->root;
}

/* Devices are not compared: an overlay shows a file of the host under its own. */
static bool is_other_file(const struct pd_object *object, const struct pd_object *first)
{
    return object->first.inode && first->first.inode && object->first.inode != first->first.inode;
}

/* To be called when a process maps the code of a file. Sets the `root` of an object that is new. */
static perfdata_error *note_root(struct pd_machine *machine, struct pd_process *process,
                                 const struct pd_mmap *mmap, const struct pd_object *object,
                                 bool is_new)
{
    bool is_loader = !process->loader && object != process->program;
    if (!is_new && !is_loader)
        return NULL;
    uint64_t key = pd_hash_bytes(object->path, strlen(object->path));
    const struct pd_object *first = pd_map_get_pointer(&machine->first_files, key);
    if (!first)
        TRY(pd_map_add_pointer(&machine->first_files, key, first = object));
    if (is_loader)
        process->loader = object;
    if (is_loader && !process->root && process->started_since && mmap->time &&
        pd_starts_with(basename(object->path), "ld") && is_other_file(object, first)) {
        process->root = PD_ROOT_OTHER;
        /* It was mapped just before. Unless it has had samples, no other thread reads it. */
        if (process->program->id > machine->mapped_objects)
            set_root(machine, process, process->program);
    }
    if (is_new)
        set_root(machine, process, object);
    return NULL;
}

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
 * its pieces is a copy, and a memory map looks through that to what is `covered`. */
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
        TRY(note_root(machine, process, mmap, mapping.object, mapping.object->id > known_objects));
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
        return machine_ksymbol(machine, record);
    struct pd_mmap mmap;
    if (!pd_decode_mmap(&machine->reader->header, record, &mmap)) {
        machine->reader->damaged_records++;
        return NULL;
    }
    TRY(machine->observer.mapped(machine->observer.context, &mmap, record->time));
    if (machine->reader->header.simpleperf)
        pd_simpleperf_mapping(machine->reader->header.simpleperf, &mmap);
    switch (record->misc & MISC_MODE) {
    case MODE_KERNEL:
        return machine_map_kernel(machine, &mmap);
    case MODE_GUEST_KERNEL:
    case MODE_GUEST_USER:
        return NULL; /* a guest's addresses stay unnamed */
    default:
        return mmap.pid == -1 ? machine_map_kernel(machine, &mmap) : map_user(machine, &mmap);
    }
}
