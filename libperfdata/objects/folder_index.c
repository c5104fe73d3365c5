#include "objects/folder_index.h"

#include "objects/segments.h"

#include <dirent.h>

struct pd_indexed_file {
    const char *path;
    struct pd_build_id id;
    bool has_code, has_dwarf;
};

/* Compressed files are left out, as each would have to be unpacked. */
static perfdata_error *add_file(struct pd_folder_index *index, const char *folder, const char *name)
{
    const char *path = pd_arena_printf(&index->arena, "%s/%s", folder, name);
    TRY_ALLOC(path);
    AUTO(pd_elf_close) struct pd_elf file = {0};
    if (!pd_compression_suffix(name))
        TRY(pd_elf_open(&file, path));
    return file.elf && file.build_id.size
               ? VEC_PUSH(&index->files,
                          (struct pd_indexed_file){path, file.build_id, !pd_is_debug_file(&file),
                                                   pd_elf_has_dwarf(&file)})
               : NULL;
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static perfdata_error *add_folder(struct pd_folder_index *index, const char *folder)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_bytes);
    perfdata_error *error = count < 0 ? pd_shortage(errno) : NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_file(index, folder, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

perfdata_error *pd_folder_index_find(struct pd_folder_index *index, const struct pd_build_id *id,
                                     bool debug, const char **path)
{
    perfdata_error *error = NULL;
    pthread_mutex_lock(&index->lock);
    for (const char *const *at = index->folders; !index->was_read && !error && at && *at; at++)
        error = add_folder(index, *at);
    index->was_read = true;
    pthread_mutex_unlock(&index->lock);
    *path = NULL;
    VEC_FOREACH (file, &index->files) {
        if (!pd_same_build_id(&file->id, id))
            continue;
        *path = file->path;
        if (debug ? file->has_dwarf : file->has_code)
            break;
    }
    return error;
}

void pd_folder_index_free(struct pd_folder_index *index)
{
    pthread_mutex_destroy(&index->lock);
    VEC_FREE(&index->files);
    pd_arena_free(&index->arena);
}
