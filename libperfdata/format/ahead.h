/* Reading a file on another thread, ahead of its use. Where stacks are copied, a third of an
 * import's time would go to copying them out of the kernel.
 *
 * Two sets of chunks take turns: one is being read while the other is handed out. */
#ifndef PD_FORMAT_AHEAD_H
#define PD_FORMAT_AHEAD_H

#include "format/chunk.h"

struct pd_ahead;

struct pd_file_part {
    const char *name;
    int fd; /* stays the caller's */
    uint64_t start, end;
};

/* The caller frees `*ahead` even on failure. */
perfdata_error *pd_ahead_start(struct pd_chunks *chunks, struct pd_file_part part,
                               struct pd_ahead **ahead);
void pd_ahead_free(struct pd_ahead *ahead);

/* Adds the next bytes to a window that has at most 64 KiB, by moving it to another chunk. Sets
 * `*got` to 0 at the end. */
perfdata_error *pd_ahead_fill(struct pd_ahead *ahead, struct pd_window *window, size_t *got);

#endif
