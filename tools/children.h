/* Running other programs so that none outlives us, and a scratch folder that goes with them.
 *
 * From the first call until end_children(), any exit and any signal that ends the program first
 * kills every descendant, even one that has left its parent or its session, and nothing else.
 * The first call must come before any thread is started, as the program goes on in a child. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

/* A path in the scratch folder. It lasts as long as the program. */
const char *scratch_path(const char *name);

/* Starts a program with no input and with its output in the file `log`. `cpus` may be NULL.
 * Returns -1 and sets errno if it cannot be run. */
pid_t start_child(const char *const *argv, const char *log, const cpu_set_t *cpus);

struct ending {
    pid_t pid;
    int status;                    /* as wait() gives it */
    uint64_t children_cpu_time_ns; /* of the descendants that it waited for, without its own */
};

/* Waits until any of the programs that were started ends. */
struct ending wait_for_child(void);

void end_children(void);
