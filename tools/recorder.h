/* Running a pair of commands under perf, and measuring what they take. */
#pragma once

#include "launcher.h"
#include "perf_flags.h"

extern const char *const side_names[SIDES];

#define DEFAULT_PERF_FLAGS "-e cpu-clock -F 5000 -g"

struct usage {
    uint64_t cpu_time_ns, elapsed_ns, peak_memory_bytes;
};

/* Set the first members, and the launcher's commands and processors. Zero the rest. */
struct recorder {
    const char *perf_flags; /* words between blanks */
    bool wants_waits, wants_memory;
    double deadline; /* as seconds_now() tells */

    struct launcher launcher;
    struct perf_setup setup;
    const char *recordings[SIDES], *perf_logs[SIDES];
    struct usage usages[SIDES]; /* of the last pair */
    uint64_t most_faults;       /* of any run so far */
    double longest;             /* likewise, in seconds */
};

/* Tries perf, and fails with the remedy if it does not work. */
void begin_recording(struct recorder *recorder);

/* These replace the recordings. They fail if a command does, or if it runs past the deadline and
 * far longer than any before. Runs that are together have only what `perf_flags` ask for. */
void record_in_turns(struct recorder *recorder, bool head_first);
void record_together(struct recorder *recorder, bool head_first);
