/* Finding the files behind a recording's objects. No name is better than a wrong name, so each file
 * is held against what the recording knows of the one that ran. */
#ifndef PD_OBJECTS_FINDER_H
#define PD_OBJECTS_FINDER_H

#include "format/reader.h"
#include "objects/elf.h"
#include "replay/object.h"

#include <perfdata/import.h>
#include <pthread.h>

enum pd_status { PD_MISSING, PD_MISMATCHED, PD_UNVERIFIED, PD_VERIFIED };

/* What came of a search. `why` says what was wrong with the most promising file that is not used.
 */
struct pd_finding {
    enum pd_status status;
    const char *path, *why;
};

struct pd_segment {
    uint64_t offset, size, address;
};

/* The files of one object. Any thread may call the functions below on it. */
struct pd_binary {
    const struct pd_object *object;
    struct pd_finder *finder;
    struct pd_build_id listed; /* in the header's table */
    pthread_mutex_t lock;
    struct pd_arena arena;

    bool searched;
    struct pd_finding file;
    struct stat status;
    struct pd_build_id build_id; /* the file's, or else the one that was wanted */
    VEC(struct pd_segment) segments;

    bool searched_debug;
    const char *debug_path; /* may be the file's own */
};

/* It does not change once made, except for `binaries`, which are the importing thread's. */
struct pd_finder {
    const struct perfdata_import_options *options;
    const struct pd_header *header;
    const char *cache;          /* perf's, or NULL */
    const char *kcore_kallsyms; /* in a `perf record --kcore` directory, or NULL */
    VEC(const char *) debug_dirs;
    bool own_host;       /* the recording was, or may have been, made here */
    const char *release; /* of the recorded kernel, or NULL */
    bool runs_recorded_kernel;
    int64_t recorded_until; /* nanoseconds since 1970; 0 if unknown */
    int vdso;               /* a copy of ours, or -1 */
    struct pd_debuginfod *debuginfod;
    VEC(struct pd_binary *) binaries;
    struct pd_arena arena;
};

/* To be called when the header is whole, which in a pipe it is by the first sample. */
perfdata_error *pd_finder_init(struct pd_finder *finder, const perfdata_reader *reader,
                               const struct perfdata_import_options *options,
                               const struct pd_object *kernel);
void pd_finder_free(struct pd_finder *finder);

/* Only the importing thread calls this. It does not search yet. */
perfdata_error *pd_finder_binary(struct pd_finder *finder, const struct pd_object *object,
                                 struct pd_binary **binary);

/* Each searches on its first call, then opens what was found. `file` stays closed if nothing was.
 */
perfdata_error *pd_binary_open(struct pd_binary *binary, struct pd_elf *file);
perfdata_error *pd_binary_open_debug(struct pd_binary *binary, struct pd_elf *file);

/* Opens the file that dwz moved the shared part of `debug` to, if there is one. Returns false if
 * there should be one, and it is missing. */
bool pd_binary_open_supplement(const struct pd_binary *binary, struct pd_elf *debug,
                               struct pd_elf *file);

/* From an offset in the opened file to the address that its symbols use. */
static inline bool pd_binary_address(const struct pd_binary *binary, uint64_t offset,
                                     uint64_t *address)
{
    VEC_FOREACH (segment, &binary->segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

/* Writes "xx/rest" for an id, as build-id directories name it. */
enum { PD_ID_PATH_SIZE = 2 * PD_BUILD_ID_SIZE + 2 };
char *pd_id_path(char path[PD_ID_PATH_SIZE], const struct pd_build_id *id);

static inline int64_t pd_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

#endif
