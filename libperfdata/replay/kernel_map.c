#include "replay/kernel_map.h"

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
perfdata_error *pd_machine_map_kernel(struct pd_machine *machine, const struct pd_mmap *mmap)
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

perfdata_error *pd_machine_ksymbol(struct pd_machine *machine, const struct pd_record *record)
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
