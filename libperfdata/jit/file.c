#include "jit/file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define KEEPS_THEM "no remedy is needed for a few, as the runtime keeps frame pointers"
#define KEEP_THEM "have the compiler keep frame pointers, or write unwind rules to a jitdump"
#define NODE "run node with --perf-basic-prof", "run node with --perf-prof", KEEPS_THEM
#define PYTHON                                                                                     \
    "run python with -X perf", "run python with -X perf_jit",                                      \
        "run python 3.13 or later with -X perf_jit, and record with -k mono"

static const struct pd_runtime runtimes[] = {
    {"libjvm.so",
     "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-MethodFlushing",
     "run java with -agentpath:libperf-jvmti.so", "run java with -XX:+PreserveFramePointer", true},
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1",
     "set DOTNET_PerfMapEnabled=1, and for .NET 10 DOTNET_PerfMapStubGranularity=2", KEEPS_THEM},
    {"beam.*", "run erl with +JPperf map", "run erl with +JPperf true",
     "run erl with +JPperf true, and record with -g"},
    {"node", NODE},
    {"libnode.so*", NODE},
    {"python3*", PYTHON},
    {"libpython3*", PYTHON},
    {"lli*", NULL, "run lli with -jit-kind=mcjit", "compile with -fno-omit-frame-pointer"},
    {"llvmjit.so", NULL, "set PostgreSQL's jit_profiling_support", KEEP_THEM},
    {"libjulia*", NULL, "set ENABLE_JITPROFILING=1", KEEP_THEM},
    {NULL, "have the runtime write a perf map, as node --perf-basic-prof does",
     "have the runtime write a jitdump, as node --perf-prof does", KEEP_THEM},
};

const struct pd_runtime *pd_runtime_of(const struct pd_space *code)
{
    enum { MOST_MAPPINGS = 1024 };
    const struct pd_runtime *best = &runtimes[COUNT_OF(runtimes) - 1];
    const struct pd_mapping *mapping;
    uint64_t below = UINT64_MAX;
    for (int i = 0; i < MOST_MAPPINGS && below && (mapping = pd_space_before(code, below - 1));
         i++) {
        for (const struct pd_runtime *known = runtimes; mapping->object && known < best; known++)
            if (!fnmatch(known->file, basename(mapping->object->path), 0))
                best = known;
        below = mapping->start;
    }
    return best;
}

enum { LARGEST_MAP = 1 << 30 };

perfdata_error *pd_read_perf_map(struct pd_jit_source *source, int fd, uint64_t size, bool finished)
{
    if (size > LARGEST_MAP)
        source->fault = PD_JIT_TOO_LARGE;
    if (size <= source->read_until || size > LARGEST_MAP)
        return NULL;
    AUTO_FREE char *text = malloc(size - source->read_until + 1);
    TRY_ALLOC(text);
    ssize_t got = pd_read_at(fd, text, size - source->read_until, source->read_until);
    if (got < 0) {
        source->fault = PD_JIT_UNREADABLE;
        source->error_number = errno;
        return NULL;
    }
    while (!finished && got && text[got - 1] != '\n')
        got--;
    text[got] = '\0';
    source->read_until += got;
    struct pd_line_reader lines = pd_line_reader(text, got);
    for (char *line; (line = pd_next_line(&lines));) {
        struct pd_jit_code code = {0};
        if (pd_take_hex(&line, &code.start) && pd_take_hex(&line, &code.size) && *line) {
            code.name = line;
            source->is_snapshot |= !strcmp(line, "Interpreter"); /* every JVM's map has it */
            TRY(pd_jit_source_add(source, code));
        }
    }
    if (!source->codes.count)
        source->fault = PD_JIT_FOREIGN;
    return NULL;
}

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
