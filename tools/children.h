/* Running other programs so that none outlives us, and a scratch folder that goes with them.
 *
 * From the first call until end_children(), any exit and any signal that ends the program first
 * kills every descendant, even one that has left its parent or its session, and nothing else.
 * The first call must come before any thread is started, as the program goes on in a child. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* A path in the scratch folder. It lasts as long as the program. */
const char *scratch_path(const char *name);

/* As fork(), for a child that cleans up nothing and has the usual signals. */
pid_t fork_child(void);

/* In such a child: gives it a process group of its own, so that Ctrl-C reaches only us, and its
 * output in the file `log`. An `input` of -1 is none, and `cpus` may be NULL. */
bool set_up_child(int input, const char *log, const cpu_set_t *cpus);

/* Starts a program in such a child. Returns -1 and sets errno if it cannot be run. */
pid_t start_child(const char *const *argv, int input, const char *log);

/* Takes a descendant whose parent is about to end as one that was started here. Returns it. */
pid_t adopt_child(pid_t pid);

struct ending {
    int status;          /* as wait() gives it */
    struct rusage usage; /* with that of the descendants that it waited for */
};

/* These are for what was started here, and tell of its end once. */
bool has_ended(pid_t pid, struct ending *ending);
struct ending wait_for(pid_t pid);

/* Sleeps for at most so long, or until a child may have ended. */
void await_ending(double seconds);

void end_children(void);
