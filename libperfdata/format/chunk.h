/* The counted chunks that a recording's bytes are read or mapped into. A record stays valid for as
 * long as its chunk is held, so records can be put in order and unwound without being copied. */
#pragma once

#include "base/base.h"

#include <time.h>

enum { PD_CHUNK_SIZE = 1 << 18 }; /* unless it is mapped */

struct pd_chunk {
    struct pd_chunk *next_free;
    size_t holders, borrowers; /* the borrowers are among the holders */
    uint8_t *bytes;
    size_t size;
    bool is_mapped;
};

/* All zero is empty. One thread takes and releases its chunks. */
struct pd_chunks {
    struct pd_chunk *free;
    size_t bytes_held, bytes_lent;
};

/* The unread bytes of a chunk. */
struct pd_window {
    struct pd_chunk *chunk;
    size_t start, end;
};

static inline size_t pd_unread(const struct pd_window *window)
{
    return window->end - window->start;
}

/* These return a chunk with one holder, or NULL when memory runs out. */
struct pd_chunk *pd_chunk_take(struct pd_chunks *chunks);

void pd_chunk_recycle(struct pd_chunks *chunks, struct pd_chunk *chunk);

/* Accepts NULL. */
static inline void pd_chunk_release(struct pd_chunks *chunks, struct pd_chunk *chunk)
{
    if (chunk && !--chunk->holders)
        pd_chunk_recycle(chunks, chunk);
}

/* Holds a chunk for a record that has had its turn. One small record can keep a whole chunk, so
 * this returns false once too many are lent, and the record must then be copied. */
bool pd_chunk_borrow(struct pd_chunks *chunks, struct pd_chunk *chunk);
void pd_chunk_give_back(struct pd_chunks *chunks, struct pd_chunk *chunk);

/* All have been released. */
void pd_chunks_free(struct pd_chunks *chunks);

/* Mapping a recording in place of reading it. Where stacks are copied, a third of an import's time
 * would go to copying them out of the kernel, and unwinding looks at few of their bytes.
 *
 * A mapped file that is cut short kills the process. So a file is mapped only under a lease, with
 * which the kernel makes any writer wait, and no more of it is mapped once one does. A lease takes
 * a local file that is the user's own, and that nobody has open for writing. The kernel ends it
 * 45 seconds after a writer came, so a process that was stopped can still get SIGBUS. */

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
