/* Starting the commands that `compare` measures, as children of this program.
 *
 * The kernel's figure for a process's peak memory begins at the size of the process that forked it.
 * So they are forked by a small process, which is made before this one grows. A command is held
 * back before its exec until perf has attached to it. */
#pragma once

#include "children.h"

#include <stdbool.h>

enum { BASE_SIDE, HEAD_SIDE, SIDES };

/* Set the first members and zero the rest. */
struct launcher {
    const char *commands[SIDES]; /* lines of shell */
    const char *logs[SIDES];
    cpu_set_t cpus;

    int socket, gates[SIDES][2];
    volatile double *starts; /* when each side's last command began, as seconds_now() tells */
};

/* After scratch_path(), and before any large allocation. */
void start_launcher(struct launcher *launcher);

/* The process waits for release(). */
pid_t launch(struct launcher *launcher, int side, bool is_pinned);
void release(const struct launcher *launcher, int side);
