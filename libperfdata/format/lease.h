/* Mapping a recording in place of reading it. Where stacks are copied, a third of an import's time
 * would go to copying them out of the kernel, and unwinding looks at few of their bytes.
 *
 * A mapped file that is cut short kills the process. So a file is mapped only under a lease, with
 * which the kernel makes any writer wait, and no more of it is mapped once one does. A lease takes
 * a local file that is the user's own, and that nobody has open for writing. The kernel ends it
 * 45 seconds after a writer came, so a process that was stopped can still get SIGBUS. */
#ifndef PD_FORMAT_LEASE_H
#define PD_FORMAT_LEASE_H

#include "format/chunk.h"

#include <time.h>

/* All zero is none. */
struct pd_lease {
    int fd;
    uint64_t end;            /* of what may be mapped */
    size_t step;             /* how much is mapped at a time */
    struct timespec written; /* when the file last was, before the lease */
};

/* Tries for a lease on the bytes before `end`. It is to be ended once no chunk is in use. */
struct pd_lease pd_take_lease(int fd, uint64_t end, size_t step);
void pd_end_lease(struct pd_lease *lease);

/* Fails if a writer got in, which could have changed bytes that were in use. */
perfdata_error *pd_check_lease(const struct pd_lease *lease, const char *path);

/* Moves a window, whose bytes end at `offset` of the file, to a chunk that has the next ones too.
 * Returns how many those are. With 0 the window is unchanged, and the rest must be read. */
size_t pd_lease_fill(struct pd_lease *lease, struct pd_chunks *chunks, struct pd_window *window,
                     uint64_t offset);

#endif
