#include "objects/finder.h"

#include "objects/debuginfod.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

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

static void folder_index_free(struct pd_folder_index *index)
{
    pthread_mutex_destroy(&index->lock);
    VEC_FREE(&index->files);
    pd_arena_free(&index->arena);
}

/* Where to search, and how this machine relates to the recorded one. */

char *pd_id_path(char path[PD_ID_PATH_SIZE], const struct pd_build_id *id)
{
    pd_hex(path + 1, id->bytes, id->size);
    memmove(path, path + 1, 2);
    path[2] = '/';
    return path;
}

static perfdata_error *list_folders(struct pd_finder *finder,
                                    const struct pd_description *description)
{
    const struct perfdata_import_options *options = finder->options;
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++)
        TRY(VEC_PUSH(&finder->debug_dirs, *folder));
    if (options->symfs) {
        const char *folder = pd_arena_printf(&finder->arena, "%s/usr/lib/debug", options->symfs);
        TRY_ALLOC(folder);
        TRY(VEC_PUSH(&finder->debug_dirs, folder));
    }
    TRY(VEC_PUSH(&finder->debug_dirs, "/usr/lib/debug"));

    const char *home = secure_getenv("HOME");
    finder->cache = options->buildid_dir ? options->buildid_dir : secure_getenv("PERF_BUILDID_DIR");
    if (!finder->cache && home)
        TRY_ALLOC(finder->cache = pd_arena_printf(&finder->arena, "%s/.debug", home));
    const char *recording = pd_string_of(description->path);
    if (recording && pd_same_text(pd_string_of(description->format), "directory"))
        TRY_ALLOC(finder->kcore_kallsyms =
                      pd_arena_printf(&finder->arena, "%s/kcore_dir/kallsyms", recording));
    return NULL;
}

static perfdata_error *read_running_kernel_id(struct pd_build_id *id)
{
    uint8_t notes[4096];
    AUTO_CLOSE int fd = pd_open_regular("/sys/kernel/notes", NULL);
    if (fd < 0)
        return pd_shortage(errno);
    ssize_t size = pd_read_at(fd, notes, sizeof notes, 0);
    *id = pd_build_id_in_notes(pd_cursor(notes, MAX(size, 0), false), 4);
    return NULL;
}

bool pd_may_be_this_host(const char *hostname)
{
    struct utsname here = {0};
    uname(&here);
    return !hostname || !strcmp(hostname, here.nodename);
}

static perfdata_error *compare_machines(struct pd_finder *finder, const char *kernel_build_id)
{
    struct utsname here = {0};
    uname(&here);
    finder->own_host = pd_may_be_this_host(finder->hostname);
    struct timespec now, uptime;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    finder->booted_at = pd_nanoseconds(now) - pd_nanoseconds(uptime);
    struct pd_build_id running = {0};
    TRY(read_running_kernel_id(&running));
    struct pd_build_id recorded = pd_parse_build_id(kernel_build_id);
    if (recorded.size && running.size)
        finder->runs_recorded_kernel = pd_same_build_id(&recorded, &running);
    else
        finder->runs_recorded_kernel =
            finder->hostname && finder->own_host && pd_same_text(finder->release, here.release);
    return NULL;
}

/* As a file, the vdso needs no special treatment. Its section headers come last. Returns the
 * descriptor, or an errno value below zero. */
static int copy_vdso(void)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return image ? -errno : -ENOENT;
    pd_write_at(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, 0);
    return fd;
}

perfdata_error *pd_finder_init(struct pd_finder *finder, const struct pd_description *description,
                               const struct pd_header *header,
                               const struct perfdata_import_options *options)
{
    elf_version(EV_CURRENT);
    *finder = (struct pd_finder){.options = options,
                                 .header = header,
                                 .hostname = pd_string_of(description->hostname),
                                 .release = pd_string_of(description->os_release),
                                 .recorded_until = pd_integer_of(description->ended_ns),
                                 .written_at = pd_integer_of(description->written_ns),
                                 .pipe_offset = pd_integer_of(description->pipe_offset_ns),
                                 .vdso = copy_vdso(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .named_files = {options->debug_dirs, PTHREAD_MUTEX_INITIALIZER}};
    if (finder->vdso < 0)
        TRY(pd_shortage(-finder->vdso));
    TRY(compare_machines(finder, pd_string_of(description->kernel_build_id)));
    if (finder->own_host)
        finder->recorded_since = pd_integer_of(description->began_ns);
    TRY(list_folders(finder, description));
    return options->debuginfod_seconds
               ? pd_debuginfod_open(options->debuginfod_seconds, &finder->debuginfod)
               : NULL;
}

void pd_finder_free(struct pd_finder *finder)
{
    if (!finder->options)
        return;
    VEC_FOREACH (item, &finder->binaries) {
        struct pd_binary *binary = *item;
        if (!binary)
            continue;
        pthread_mutex_destroy(&binary->lock);
        VEC_FREE(&binary->segments);
        pd_arena_free(&binary->arena);
    }
    pd_debuginfod_close(finder->debuginfod);
    pd_close_descriptor(&finder->vdso);
    VEC_FREE(&finder->binaries);
    VEC_FREE(&finder->debug_dirs);
    folder_index_free(&finder->named_files);
    pd_arena_free(&finder->arena);
}

static perfdata_error *make_plain_path(struct pd_finder *finder, struct pd_binary *binary)
{
    static const char deleted[] = " (deleted)", memfd[] = "/memfd:";
    const char *path = binary->object->path;
    binary->in_memory = pd_starts_with(path, memfd);
    if (binary->in_memory)
        path += strlen(memfd);
    size_t length = strlen(path) - (pd_ends_with(path, deleted) ? strlen(deleted) : 0);
    bool by_name = binary->object->kind == PD_OBJECT_MODULE && *path == '[' && length > 2;
    TRY_ALLOC(binary->plain_path =
                  by_name ? pd_arena_printf(&finder->arena, "%.*s.ko", (int)length - 2, path + 1)
                          : pd_arena_copy(&finder->arena, path, length));
    return NULL;
}

perfdata_error *pd_open_unchanged(struct pd_elf *file, const char *path, const struct stat *status)
{
    TRY(pd_elf_open(file, path));
    if (!file->elf || !pd_same_contents(&file->file.status, status)) {
        pd_elf_close(file);
        file->file.failure = PD_FILE_CHANGED;
    }
    return NULL;
}

/* The import knew more of containers than a database keeps, so its view of the table stands. */
static void recall_verdict(struct pd_binary *binary)
{
    const struct pd_object_files *files = &binary->object->files;
    struct pd_build_id believed = pd_parse_build_id(files->build_id);
    if (files->status == PD_VERIFIED) {
        binary->root = PD_ROOT_RECORDERS;
    } else if (binary->listed.size && !pd_same_build_id(&believed, &binary->listed)) {
        binary->root = PD_ROOT_OTHER;
        binary->may_be_containers = true;
    }
}

static perfdata_error *binary_of(struct pd_finder *finder, const struct pd_object *object,
                                 struct pd_binary **result)
{
    TRY(VEC_EXTEND(&finder->binaries, (size_t)object->id + 1));
    struct pd_binary **binary = &finder->binaries.items[object->id];
    if (!*binary) {
        TRY_ALLOC(*binary = pd_arena_alloc(&finder->arena, sizeof **binary));
        (*binary)->object = object;
        (*binary)->finder = finder;
        pthread_mutex_init(&(*binary)->lock, NULL);
        TRY(make_plain_path(finder, *binary));
        /* The table's [vdso] is that of perf's own word size. */
        bool narrow_vdso = object->kind == PD_OBJECT_VDSO && object->first.start <= UINT32_MAX;
        const struct pd_build_id *listed =
            narrow_vdso ? pd_header_build_id(finder->header, "[vdso32]") : NULL;
        if (!listed && !(narrow_vdso && finder->header->arch && strstr(finder->header->arch, "64")))
            listed = pd_header_build_id(finder->header, object->path);
        (*binary)->listed = listed ? *listed : object->listed;
        (*binary)->root = object->root;
        if (object->kind == PD_OBJECT_USER && object->files.sought)
            recall_verdict(*binary);
    }
    *result = *binary;
    return NULL;
}

perfdata_error *pd_finder_binary(struct pd_finder *finder, const struct pd_object *object,
                                 struct pd_binary **binary)
{
    pthread_mutex_lock(&finder->lock);
    perfdata_error *error = binary_of(finder, object, binary);
    pthread_mutex_unlock(&finder->lock);
    return error;
}
