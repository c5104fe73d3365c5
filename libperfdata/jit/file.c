#include "jit/file.h"

#include "jit/perf_map.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

struct search {
    struct pd_jit_source *source;
    int fd;
    struct stat status;
};

static perfdata_error *try(struct search *search, const char *folder, const char *slash,
                           const char *name)
{
    struct pd_jit_source *source = search->source;
    if (search->fd >= 0 || !folder)
        return NULL;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, slash, name);
    if ((search->fd = pd_open_regular(path, &search->status)) >= 0) {
        source->found = path;
        return pd_strings_intern(&source->strings, &source->found);
    }
    if (errno != ENOENT && !source->error_number)
        source->error_number = errno;
    return pd_shortage(errno);
}

/* A file that was read once is not sought again. Sets `*local` if it is where it was written. */
static perfdata_error *search_for(struct search *search, const struct pd_jit_file *file,
                                  const struct perfdata_import_options *options, bool *local)
{
    const char *path = file->source.path;
    if (file->source.read_until || file->path_is_final)
        return try(search, file->source.found ?: path, "", "");
    TRY(try(search, options->symfs, "", path));
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++)
        TRY(try(search, *folder, "/", basename(path)));
    *local = search->fd < 0;
    if (!file->supplied_only)
        TRY(try(search, "", "", path));
    char root[32];
    snprintf(root, sizeof root, "/proc/%" PRId32 "/root", file->living_pid);
    return try(search, file->living_pid ? root : NULL, "", path);
}

static void close_search(const struct search *search)
{
    pd_close_descriptor(&search->fd);
}

perfdata_error *pd_jit_file_read(struct pd_jit_file *file, const struct pd_finder *finder,
                                 bool finished)
{
    struct pd_jit_source *source = &file->source;
    AUTO(close_search) struct search search = {.source = source, .fd = -1};
    bool local = false;
    source->error_number = 0;
    TRY(search_for(&search, file, finder->options, &local));
    if (search.fd < 0) {
        if (!source->read_until)
            source->fault = source->error_number ? PD_JIT_UNREADABLE : PD_JIT_MISSING;
        return NULL;
    }
    if (local && file->started_since &&
        pd_nanoseconds(search.status.st_mtim) < finder->recorded_since) {
        source->fault = PD_JIT_STALE;
        return NULL;
    }
    uint64_t size = search.status.st_size;
    if (size > source->read_until || !size)
        source->fault = size ? PD_JIT_SOUND : PD_JIT_EMPTY;
    return source->is_dump ? pd_read_jitdump(&file->dump, source, finder->header, search.fd, size)
                           : pd_read_perf_map(source, search.fd, size, finished);
}

void pd_jit_file_free(struct pd_jit_file *file)
{
    pd_jit_source_free(&file->source);
    pd_jitdump_free(&file->dump);
}

/* The id may have gone to another process since, but hardly to one of the same program. */
perfdata_error *pd_living_process(const struct pd_finder *finder, const struct pd_object *jit,
                                  int32_t *inner_pid)
{
    char path[64];
    struct stat program;
    *inner_pid = 0;
    snprintf(path, sizeof path, "/proc/%" PRId32 "/exe", jit->first.pid);
    char target[PATH_MAX] = "";
    if (!finder->own_host || !jit->program || readlink(path, target, sizeof target - 1) < 0 ||
        stat(path, &program) ||
        (jit->program->first.inode ? program.st_ino != jit->program->first.inode
                                   : strcmp(target, jit->program->path) != 0))
        return NULL;
    snprintf(path, sizeof path, "/proc/%" PRId32 "/status", jit->first.pid);
    AUTO_CLOSE int fd = pd_open_regular(path, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    char status[8192] = "";
    pd_read_at(fd, status, sizeof status - 1, 0);
    char *ids = strstr(status, "\nNSpid:");
    for (ids = ids ? ids + strlen("\nNSpid:") : status; *ids == '\t';)
        *inner_pid = (int32_t)strtol(ids, &ids, 10);
    return NULL;
}

static int is_perf_map(const struct dirent *entry)
{
    return !fnmatch("perf-[0-9]*.map", entry->d_name, 0);
}

static perfdata_error *list_folder(const char *root, const char *folder, int64_t since,
                                   struct pd_strings *paths)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, folder);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_perf_map, versionsort);
    perfdata_error *error = count < 0 ? pd_shortage(errno) : NULL;
    for (int i = 0; i < count; i++) {
        struct stat status;
        uint32_t id;
        snprintf(path, sizeof path, "%s%s/%s", root, folder, entries[i]->d_name);
        if (!error && !stat(path, &status) && pd_nanoseconds(status.st_mtim) >= since)
            error = pd_strings_add(paths, path, &id);
        free(entries[i]);
    }
    return error;
}

perfdata_error *pd_list_perf_maps(const struct pd_finder *finder, struct pd_strings *paths)
{
    const struct perfdata_import_options *options = finder->options;
    if (options->symfs)
        TRY(list_folder(options->symfs, "/tmp", INT64_MIN, paths));
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++)
        TRY(list_folder(*folder, "", INT64_MIN, paths));
    return finder->recorded_since ? list_folder("", "/tmp", finder->recorded_since, paths) : NULL;
}
