/* Finding the files behind a recording's objects. No name is better than a wrong name, so each file
 * is held against what the recording knows of the one that ran.
 *
 * The first of these that is true of a file decides. An inode is its device, number and
 * generation.
 *
 *     mismatched  its code has another size than was mapped, and no sure build id vouches for it
 *     verified    it has the recorded inode, and nothing changed since
 *     verified    it has the recorded build id
 *     mismatched  it lacks that build id
 *     verified    it has the recorded inode, and only its metadata changed
 *     mismatched  it has the recorded inode, and was written since
 *     mismatched  it is at the recorded path, where the process saw another file
 *     unverified  any other
 *
 * perf fills its table of build ids after the run, so for a container it can have the host's
 * file. An entry is ignored if the file at its path is older than the recording and has another
 * inode, if the process's loader is another than an earlier process had at that path, or if the
 * size of its code differs. A new device number alone, as after a reboot, shows nothing. */
#pragma once

#include "format/header.h"
#include "model/recording.h"
#include "objects/segments.h"

#include <perfdata/import.h>
#include <pthread.h>

/* The ELF files that lie directly in some folders, by build id, so that a file is found whatever it
 * is called. The folders are read when the first file is asked for. Any thread may ask. */

/* Set the first members and zero the rest. */
struct pd_folder_index {
    const char *const *folders; /* ends in NULL, or is NULL */
    pthread_mutex_t lock;

    bool was_read;
    VEC(struct pd_indexed_file) files;
    struct pd_arena arena;
};

/* Sets `*path` to the file with that id, or to NULL. Of several, it is one with debug information
 * if `debug`, and else one with code. */
perfdata_error *pd_folder_index_find(struct pd_folder_index *index, const struct pd_build_id *id,
                                     bool debug, const char **path);

/* What came of a search. `why` says what was wrong with the most promising file that is not used.
 */
struct pd_found {
    enum pd_status status;
    const char *path, *why;
};

/* The files of one object. Any thread may call the functions below on it. */
struct pd_binary {
    const struct pd_object *object;
    struct pd_finder *finder;
    const char *plain_path;    /* the recorded one, less " (deleted)" and "/memfd:"; a.ko for [a] */
    bool in_memory;            /* it was a memfd, which has no place on a disk */
    struct pd_build_id listed; /* in the header's table */
    enum pd_root root;         /* the object's, or what an earlier search made of it */
    pthread_mutex_t lock;
    struct pd_arena arena;

    bool searched;
    struct pd_found file;
    bool may_be_containers; /* the file that ran, and so not the one at its path */
    int unreadable;         /* the errno value behind `file.why`, or 0 */
    struct stat status;
    struct pd_build_id build_id; /* the file's, or else the one that was wanted */
    pd_segments segments;
    uint64_t member_offset; /* to take from an offset, if the file was mapped as a part of a zip */
    bool is_debug_file;     /* the file has no code, and no unwind tables */

    bool searched_debug;
    const char *debug_path; /* may be the file's own */
    struct stat debug_status;
    const char *debug_rejected; /* what was wrong with a debug file that is not used, or NULL */
};

/* It does not change once made, except for `binaries` and the arena, under the lock. */
struct pd_finder {
    const struct perfdata_import_options *options;
    const struct pd_header *header; /* empty if the recording is no longer at hand */
    const char *hostname;           /* of the recorded machine, or NULL */
    const char *cache;              /* perf's, or NULL */
    const char *kcore_kallsyms;     /* in a `perf record --kcore` directory, or NULL */
    VEC(const char *) debug_dirs;
    struct pd_folder_index named_files; /* those in the folders that the user named */
    bool own_host;                      /* the recording was, or may have been, made here */
    const char *release;                /* of the recorded kernel, or NULL */
    bool runs_recorded_kernel;
    int64_t recorded_until; /* nanoseconds since 1970; 0 if unknown */
    int64_t recorded_since; /* likewise; known only on the recording's own host */
    int64_t booted_at;      /* this machine, likewise */
    int64_t pipe_offset;    /* a pipe's records were made no later than their time plus this */
    int64_t written_at;     /* of the recording's file, likewise */
    int vdso;               /* a copy of ours, or -1 */
    struct pd_debuginfod *debuginfod;
    pthread_mutex_t lock;
    VEC(struct pd_binary *) binaries;
    struct pd_arena arena;
};

/* A recording whose header is lost names no host, and is taken for this machine's. */
bool pd_may_be_this_host(const char *hostname);

/* All three must outlive the finder. */
perfdata_error *pd_finder_init(struct pd_finder *finder, const struct pd_description *description,
                               const struct pd_header *header,
                               const struct perfdata_import_options *options);
void pd_finder_free(struct pd_finder *finder);

/* It does not search yet. It reads the header, which must not change meanwhile. */
perfdata_error *pd_finder_binary(struct pd_finder *finder, const struct pd_object *object,
                                 struct pd_binary **binary);

/* Searches for the file, unless that was done. */
perfdata_error *pd_binary_search(struct pd_binary *binary);

/* Each searches on its first call, then opens what was found. `file` stays closed if nothing was,
 * or if it has changed since, which its `failure` then says. */
perfdata_error *pd_binary_open(struct pd_binary *binary, struct pd_elf *file);
/* `own` is the binary's file, in its first phase. If that has debug information, no other is
 * opened. */
perfdata_error *pd_binary_open_debug(struct pd_binary *binary, struct pd_elf *own,
                                     struct pd_elf *file);

/* Opens the file that dwz moved the shared part of `debug` to. Sets `*wanted` to its name as
 * `debug` gives it, or to NULL if there should be none. */
perfdata_error *pd_binary_open_supplement(const struct pd_binary *binary, struct pd_elf *debug,
                                          struct pd_elf *file, const char **wanted);

/* From an offset in the object to the address that its symbols use. */
static inline bool pd_binary_address(const struct pd_binary *binary, uint64_t offset,
                                     uint64_t *address)
{
    return pd_segments_address(&binary->segments, offset - binary->member_offset, address);
}

/* Opens the file that a search found, unless it has changed since it had `status`. */
perfdata_error *pd_open_unchanged(struct pd_elf *file, const char *path, const struct stat *status);

/* Writes "xx/rest" for an id, as build-id directories name it. */
enum { PD_ID_PATH_SIZE = 2 * PD_BUILD_ID_SIZE + 2 };
char *pd_id_path(char path[PD_ID_PATH_SIZE], const struct pd_build_id *id);
