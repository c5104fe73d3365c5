/* The counted chunks that a recording's bytes are read into. A record stays valid for as long as
 * its chunk is held, so records can be put in order without being copied. */
#ifndef PD_FORMAT_CHUNK_H
#define PD_FORMAT_CHUNK_H

#include "base/base.h"

enum { PD_CHUNK_SIZE = 1 << 18 };

struct pd_chunk {
    struct pd_chunk *next_free;
    size_t holders;
    uint8_t bytes[PD_CHUNK_SIZE];
};

/* All zero is empty. One thread takes and releases its chunks. */
struct pd_chunks {
    struct pd_chunk *free;
    size_t in_use;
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

/* It has one holder. Returns NULL when memory runs out. */
struct pd_chunk *pd_chunk_take(struct pd_chunks *chunks);

/* Accepts NULL. */
static inline void pd_chunk_release(struct pd_chunks *chunks, struct pd_chunk *chunk)
{
    if (!chunk || --chunk->holders)
        return;
    chunk->next_free = chunks->free;
    chunks->free = chunk;
    chunks->in_use--;
}

/* All have been released. */
void pd_chunks_free(struct pd_chunks *chunks);

#endif
