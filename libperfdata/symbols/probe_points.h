/* Where in a file to put the uprobes that make spans. The program uses this too, so it needs no
 * other header of the library.
 *
 * The kernel's return probe swaps the return address for its own. That ends every stack at the
 * function, and kills a program whose exception passes through. So the exits are the function's
 * return instructions, wherever it has no other way out. */
#pragma once

#include <perfdata/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pd_probe_point {
    uint64_t offset;    /* in the file */
    uint64_t semaphore; /* likewise, of a USDT probe that has one; else 0 */
    bool is_exit;
};

/* All zero is empty. The caller frees `items`, even on failure. */
struct pd_probe_points {
    struct pd_probe_point *items;
    size_t count, capacity;
};

/* Adds the points of all functions that the pattern `name` matches, or else of a pair of USDT
 * probes such as NAME__start and NAME__done. With `*needs_return_probes` each exit is at a
 * function's start. */
perfdata_error *pd_find_probe_points(const char *path, const char *name,
                                     struct pd_probe_points *points, bool *needs_return_probes);

/* The first instruction of the loader that starts `program`. The caller frees `*path`, which is
 * NULL if there is none. */
perfdata_error *pd_find_loader_start(const char *program, char **path,
                                     struct pd_probe_point *point);
