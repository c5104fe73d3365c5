#include "format/ahead.h"

#include "base/pool.h"

#include <errno.h>
#include <unistd.h>

/* A chunk starts with room for the unread end of the one before. */
enum { HEADROOM = 1 << 16, CHUNKS_IN_SET = 16 };

struct set {
    struct pd_window windows[CHUNKS_IN_SET];
};

struct pd_ahead {
    struct pd_job job;
    struct pd_lane lane;
    struct pd_pool *pool;
    struct pd_chunks *chunks;
    struct set ready;
    size_t handed_out;
    /* The job's, while it runs. */
    struct pd_file_part left;
    struct set coming;
};

static perfdata_error *read_set(struct pd_job *job, bool skip)
{
    struct pd_ahead *ahead = (struct pd_ahead *)job;
    struct pd_file_part *left = &ahead->left;
    for (size_t i = 0; !skip && i < CHUNKS_IN_SET; i++) {
        struct pd_window *window = &ahead->coming.windows[i];
        size_t room = MIN(left->end - left->start, (uint64_t)PD_CHUNK_SIZE - HEADROOM);
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(left->fd, window->chunk->bytes + HEADROOM, room, (off_t)left->start));
        if (got < 0)
            return pd_system_error(errno, "cannot read %s", left->name);
        window->end += got;
        left->start += got;
    }
    return NULL;
}

static perfdata_error *order_set(struct pd_ahead *ahead)
{
    for (size_t i = 0; i < CHUNKS_IN_SET; i++) {
        struct pd_window *window = &ahead->coming.windows[i];
        window->start = window->end = HEADROOM;
        TRY_ALLOC(window->chunk = pd_chunk_take(ahead->chunks));
    }
    return pd_pool_submit(ahead->pool, &ahead->lane, &ahead->job);
}

perfdata_error *pd_ahead_start(struct pd_chunks *chunks, struct pd_file_part part,
                               struct pd_ahead **result)
{
    struct pd_ahead *ahead = *result = malloc(sizeof *ahead);
    TRY_ALLOC(ahead);
    *ahead = (struct pd_ahead){
        .job.run = read_set, .chunks = chunks, .handed_out = CHUNKS_IN_SET, .left = part};
    TRY(pd_pool_create(1, SIZE_MAX, &ahead->pool));
    return order_set(ahead);
}

void pd_ahead_free(struct pd_ahead *ahead)
{
    if (!ahead)
        return;
    pd_pool_free(ahead->pool);
    for (size_t i = 0; i < CHUNKS_IN_SET; i++) {
        pd_chunk_release(ahead->chunks, ahead->ready.windows[i].chunk);
        pd_chunk_release(ahead->chunks, ahead->coming.windows[i].chunk);
    }
    free(ahead);
}

perfdata_error *pd_ahead_fill(struct pd_ahead *ahead, struct pd_window *window, size_t *got)
{
    if (ahead->handed_out == CHUNKS_IN_SET) {
        TRY(pd_pool_wait(ahead->pool));
        ahead->ready = ahead->coming;
        ahead->coming = (struct set){0};
        ahead->handed_out = 0;
        TRY(order_set(ahead));
    }
    struct pd_window *next = &ahead->ready.windows[ahead->handed_out++];
    *got = pd_unread(next);
    next->start -= pd_unread(window);
    if (window->chunk)
        memcpy(next->chunk->bytes + next->start, window->chunk->bytes + window->start,
               pd_unread(window));
    pd_chunk_release(ahead->chunks, window->chunk);
    *window = *next;
    next->chunk = NULL;
    return NULL;
}
