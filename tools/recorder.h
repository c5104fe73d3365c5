/* Recording a pair of commands with perf. */
#pragma once

#include "children.h"

#include <stdbool.h>

enum { BASE_SIDE, HEAD_SIDE, SIDES };

extern const char *const side_names[SIDES];

#define DEFAULT_PERF_FLAGS "-e cpu-clock -F 5000 -g"

/* Set the first members and zero the rest. */
struct recorder {
    const char *commands[SIDES]; /* lines of shell */
    const char *perf_flags;      /* words between blanks */
    bool together;
    cpu_set_t cpus; /* to which both are then pinned */

    const char *recordings[SIDES], *logs[SIDES];
    uint64_t cpu_time_ns[SIDES]; /* of the last pair's commands; 0 if it is unknown */
};

/* Tries perf, and fails with the remedy if it does not work. */
void begin_recording(struct recorder *recorder);

/* Replaces the recordings. Fails if a command does. */
void record_pair(struct recorder *recorder, bool head_first);
