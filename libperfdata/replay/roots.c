#include "replay/roots.h"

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

perfdata_error *pd_note_root(struct pd_machine *machine, struct pd_process *process,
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
        if (process->program->id > machine->objects_in_scenes)
            set_root(machine, process, process->program);
    }
    if (is_new)
        set_root(machine, process, object);
    return NULL;
}
