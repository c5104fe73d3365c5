#include "format/chunk.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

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

static struct pd_chunk *chunk_adopt(struct pd_chunks *chunks, void *mapping, size_t size)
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

enum { MOST_PAGES = 1024 }; /* in a chunk */

/* A writer's coming is announced by a signal, to the descriptor's owner. There is to be none, and
 * until then the signal is one that does nothing. */
struct pd_lease pd_take_lease(int fd, uint64_t end, size_t step)
{
    struct stat status;
    if (fcntl(fd, F_SETSIG, SIGURG) || fcntl(fd, F_SETLEASE, F_RDLCK))
        return (struct pd_lease){0};
    fcntl(fd, F_SETOWN, 0);
    struct pd_lease lease = {.fd = fd, .step = step};
    if (!fstat(fd, &status)) {
        lease.end = MIN(end, (uint64_t)status.st_size);
        lease.written = status.st_mtim;
    }
    return lease;
}

perfdata_error *pd_check_lease(const struct pd_lease *lease, const char *path)
{
    struct stat now;
    if (!lease->step || fcntl(lease->fd, F_GETLEASE) == F_RDLCK || fstat(lease->fd, &now) ||
        !memcmp(&now.st_mtim, &lease->written, sizeof now.st_mtim))
        return NULL;
    return pd_error(
        PERFDATA_ERROR_SYSTEM,
        "%s was changed while it was being read, so nothing was written; import it again", path);
}

/* Closing would not do, as the standard input has another descriptor. */
void pd_end_lease(struct pd_lease *lease)
{
    if (lease->step)
        fcntl(lease->fd, F_SETLEASE, F_UNLCK);
    *lease = (struct pd_lease){0};
}

/* Populating reports a fault of the disk, which touching the bytes would die of. It takes longer
 * than touching them does, so it is left out for what is in memory. */
static bool bring_in(void *bytes, size_t size)
{
    unsigned char resident[MOST_PAGES];
    size_t pages = howmany(size, getpagesize());
    bool is_resident = pages <= sizeof resident && !mincore(bytes, size, resident);
    for (size_t i = 0; is_resident && i < pages; i++)
        is_resident = resident[i] & 1;
    return is_resident || !madvise(bytes, size, MADV_POPULATE_READ);
}

static struct pd_chunk *map(const struct pd_lease *lease, struct pd_chunks *chunks, uint64_t start,
                            size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, lease->fd, (off_t)start);
    if (bytes == MAP_FAILED)
        return NULL;
    struct pd_chunk *chunk = bring_in(bytes, size) ? chunk_adopt(chunks, bytes, size) : NULL;
    if (!chunk)
        munmap(bytes, size);
    return chunk;
}

size_t pd_lease_fill(struct pd_lease *lease, struct pd_chunks *chunks, struct pd_window *window,
                     uint64_t offset)
{
    if (offset >= lease->end)
        return 0;
    uint64_t first = offset - pd_unread(window), start = first - first % getpagesize();
    uint64_t end = MIN(offset - offset % lease->step + lease->step, lease->end);
    struct pd_chunk *chunk =
        fcntl(lease->fd, F_GETLEASE) == F_RDLCK ? map(lease, chunks, start, end - start) : NULL;
    if (!chunk) {
        lease->end = 0;
        return 0;
    }
    pd_chunk_release(chunks, window->chunk);
    *window = (struct pd_window){.chunk = chunk, .start = first - start, .end = end - start};
    return end - offset;
}
