#include "format/chunk.h"

struct pd_chunk *pd_chunk_take(struct pd_chunks *chunks)
{
    struct pd_chunk *chunk = chunks->free;
    if (chunk)
        chunks->free = chunk->next_free;
    else if (!(chunk = malloc(sizeof *chunk)))
        return NULL;
    chunk->holders = 1;
    chunks->in_use++;
    return chunk;
}

void pd_chunks_free(struct pd_chunks *chunks)
{
    while (chunks->free) {
        struct pd_chunk *chunk = chunks->free;
        chunks->free = chunk->next_free;
        free(chunk);
    }
}
