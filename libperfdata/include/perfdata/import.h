/* Turning recordings into a database of symbolized samples. Include <perfdata.h>. */
#ifndef PERFDATA_IMPORT_H
#define PERFDATA_IMPORT_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where user frames come from. */
enum perfdata_unwind {
    PERFDATA_UNWIND_AUTO = 0,      /* the best that each event recorded */
    PERFDATA_UNWIND_SKIP = 1,      /* nowhere: the sampled address and kernel frames only */
    PERFDATA_UNWIND_DWARF = 2,     /* call frame information, over the copied stack */
    PERFDATA_UNWIND_FP = 3,        /* frame pointers, over the copied stack */
    PERFDATA_UNWIND_KERNEL_FP = 4, /* the callchain that the kernel walked */
    PERFDATA_UNWIND_LBR = 5,       /* the processor's call stack */
};

/* What to do when the database exists already. */
enum perfdata_existing {
    PERFDATA_EXISTING_FAIL = 0,
    PERFDATA_EXISTING_REPLACE = 1,
    PERFDATA_EXISTING_APPEND = 2,
};

/* Which sampled functions have their machine code stored. */
enum perfdata_code {
    /* Of each object, the first 2 MiB that are met, and all that have 0.1% of the samples. */
    PERFDATA_CODE_USUAL = 0,
    PERFDATA_CODE_NONE = 1,
    PERFDATA_CODE_ALL = 2,
};

/* Whether to store which variable and member each instruction of the sampled functions accesses. */
enum perfdata_members {
    PERFDATA_MEMBERS_NONE = 0,
    PERFDATA_MEMBERS_ALL = 1,      /* debug information that libdw cannot read is an error */
    PERFDATA_MEMBERS_READABLE = 2, /* such a file is left out */
};

struct perfdata_progress {
    const char *path;     /* of the recording; while `waiting`, of the locked database */
    uint64_t bytes_read;  /* so far */
    uint64_t bytes_total; /* 0 for a pipe */
    uint64_t samples;     /* so far */
    int64_t recording_id; /* 0 until all of the recording is read; then its id in the database */
    int waiting;          /* not 0: another program has locked the database */
};

/* Called on the importing thread, many times a second, and when a signal interrupts a wait.
 * Returning anything but 0 cancels the import. */
typedef int perfdata_progress_fn(void *context, const struct perfdata_progress *progress);

struct perfdata_import_options {
    size_t size;
    enum perfdata_existing existing;
    enum perfdata_unwind unwind;
    unsigned jobs; /* 1 starts no thread; 0 follows the number of processors */
    /* Not 0: ask the servers in $DEBUGINFOD_URLS, with this time-out. Until a server first answers,
     * a newer libdebuginfod heeds only $DEBUGINFOD_TIMEOUT. */
    unsigned debuginfod_seconds;
    const char *label;
    const char *symfs;             /* a directory that stands for the recorded machine's root */
    const char *const *debug_dirs; /* more directories to search, ending in NULL */
    const char *buildid_dir;       /* perf's build-id cache; by default ~/.debug */
    const char *kallsyms;          /* a copy of the recorded machine's /proc/kallsyms */
    const char *vmlinux;
    perfdata_progress_fn *progress;
    void *context;           /* for `progress` */
    const char *const *tags; /* each is "KEY=VALUE"; ending in NULL */
    enum perfdata_code code;
    int with_source;        /* not 0: store the text of their source files */
    const char *source_dir; /* where that is sought first, as by a report */
    /* Not 0: the exact processor time of the recorded command, in an import of one recording. A
     * diff takes it as the total. */
    uint64_t cpu_time_ns;
    /* Not 0: keep perf's command line, and the arguments of the recorded processes, even with
     * PERFDATA_CODE_NONE. */
    int with_arguments;
    /* Not 0: map recordings in place of reading them, which is faster. The caller then handles
     * SIGBUS, which comes if one is cut short while the process is stopped. */
    int maps_recordings;
    /* The path of a CSV with name,tid,start_ns,end_ns, on the clock of the one recording. */
    const char *spans;
    /* As `cpu_time_ns`: how long the command took on the clock, and the most memory that it had. */
    uint64_t elapsed_ns, peak_memory_bytes;
    enum perfdata_members members;
    /* Not 0: neither restore the callers that stacks lack, nor join those that were cut. */
    int no_infer;
};

/* Imports `count` recordings, named as for perfdata_reader_open(), into the database at `path`:
 * all of them, durably, or none. With a NULL `path` the database is temporary and ends with its
 * handle. If `db` is not NULL it receives a handle to the result, which knows the new ids.
 *
 * In the place of a recording may stand another database. All its recordings are then copied, with
 * new ids. They keep their label and tags, except where the options give others. With
 * PERFDATA_CODE_NONE they lose their stored code and source, and their command line.
 *
 * Missing binaries and damage that spares the samples are no errors: they are rows of the
 * database's `health` view. */
perfdata_error *perfdata_import(const char *const *recordings, size_t count, const char *path,
                                const struct perfdata_import_options *options, perfdata_db **db);

struct perfdata_symbolize_options {
    size_t size;
    const char *recording;   /* a label, or else an id; by default all */
    const char *const *tags; /* as a filter's */
    /* Where to search, what to store, the jobs and the progress function. The other members must be
     * zero. */
    const struct perfdata_import_options *search;
};

/* The caller sets `size`. Frames are distinct places in the code, counted for each recording. */
struct perfdata_symbolize_result {
    size_t size;
    uint64_t recordings;
    uint64_t improved_frames; /* that gained a name, a line or inlined functions */
    uint64_t unnamed_frames;  /* that still have no name */
};

/* Names the frames in the database at `path` from the files that can be found now, by the rules of
 * an import: all of them, durably, or none. No frame loses its name. Stacks stay as they were
 * unwound; the `health` view says what is still lacking. `result` may be NULL. */
perfdata_error *perfdata_symbolize(const char *path,
                                   const struct perfdata_symbolize_options *options,
                                   struct perfdata_symbolize_result *result);

#ifdef __cplusplus
}
#endif

#endif
