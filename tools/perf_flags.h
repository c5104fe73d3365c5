/* The flags that `record` and `compare` give perf for waits and for memory, and how they ask for
 * less where perf refuses. */
#pragma once

#include "perf.h"

/* Bytes of stack to copy. A server can wait some ten thousand times in a second. */
enum { FREQUENT_STACK = 4096 };

/* What perf is asked for. */
struct perf_setup {
    unsigned buffer, wanted_buffer; /* MiB for each processor; 0 leaves it to perf */
    bool is_recent;                 /* perf and the kernel are of 5.12 or later */
    bool has_frees, has_tracepoints, has_kernel;
    /* A program that faults all the time makes over a gigabyte of copied stacks in a second. perf
     * keeps up only if it compresses them, and on a busy machine only if it runs first. */
    bool is_compressed, is_real_time;
};

/* MiB for each processor. A thread can have a page fault every few microseconds. */
enum { USUAL_BUFFER = 32, FAULT_BUFFER = 128 };

/* With all that there is to ask for. On many processors each gets a smaller buffer. */
struct perf_setup full_setup(unsigned buffer, bool has_frees);

/* After perf has failed with this log. Returns false if there is nothing left to give up. */
bool ask_for_less(struct perf_setup *setup, const struct perf_log *log);

/* These write flags, each after a blank. */
void put_setup(FILE *out, const struct perf_setup *setup);
void put_event(FILE *out, const char *name, const char *terms, unsigned stack_size);
void put_wait_events(FILE *out, const struct perf_setup *setup, unsigned stack_size);
void put_free_events(FILE *out, const struct perf_setup *setup, unsigned stack_size);

/* -F and -c would thin out tracepoints too, and older perf cannot give those a rate of their own.
 * So this moves them into the events of `flags`. The caller frees the result, which is NULL if an
 * event is more than a name. */
char *with_own_rates(const char *flags);
