#include "format/chunk.h"

#include <sys/mman.h>

enum { MOST_BYTES_LENT = 48 << 20 };

struct pd_chunk *pd_chunk_take(struct pd_chunks *chunks)
{
    struct pd_chunk *chunk = chunks->free;
    if (chunk)
        chunks->free = chunk->next_free;
    else if (!(chunk = malloc(sizeof *chunk + PD_CHUNK_SIZE)))
        return NULL;
    *chunk =
        (struct pd_chunk){.holders = 1, .bytes = (uint8_t *)(chunk + 1), .size = PD_CHUNK_SIZE};
    chunks->bytes_held += chunk->size;
    return chunk;
}

struct pd_chunk *pd_chunk_adopt(struct pd_chunks *chunks, void *mapping, size_t size)
{
    struct pd_chunk *chunk = malloc(sizeof *chunk);
    if (chunk) {
        *chunk = (struct pd_chunk){.holders = 1, .bytes = mapping, .size = size, .is_mapped = true};
        chunks->bytes_held += size;
    }
    return chunk;
}

void pd_chunk_recycle(struct pd_chunks *chunks, struct pd_chunk *chunk)
{
    chunks->bytes_held -= chunk->size;
    if (chunk->is_mapped) {
        munmap(chunk->bytes, chunk->size);
        free(chunk);
    } else {
        chunk->next_free = chunks->free;
        chunks->free = chunk;
    }
}

bool pd_chunk_borrow(struct pd_chunks *chunks, struct pd_chunk *chunk)
{
    if (!chunk->borrowers && chunks->bytes_lent >= MOST_BYTES_LENT)
        return false;
    chunks->bytes_lent += chunk->borrowers++ ? 0 : chunk->size;
    chunk->holders++;
    return true;
}

void pd_chunk_give_back(struct pd_chunks *chunks, struct pd_chunk *chunk)
{
    chunks->bytes_lent -= --chunk->borrowers ? 0 : chunk->size;
    pd_chunk_release(chunks, chunk);
}

void pd_chunks_free(struct pd_chunks *chunks)
{
    while (chunks->free) {
        struct pd_chunk *chunk = chunks->free;
        chunks->free = chunk->next_free;
        free(chunk);
    }
}
