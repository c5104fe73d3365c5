/* The counted chunks that a recording's bytes are read or mapped into. A record stays valid for as
 * long as its chunk is held, so records can be put in order and unwound without being copied. */
#ifndef PD_FORMAT_CHUNK_H
#define PD_FORMAT_CHUNK_H

#include "base/base.h"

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
struct pd_chunk *pd_chunk_adopt(struct pd_chunks *chunks, void *mapping, size_t size);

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

#endif
