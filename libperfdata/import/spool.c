#include "import/spool.h"

#include "base/file.h"

#include <errno.h>

enum { BLOCK_BYTES = 4 << 20 };

static size_t block_size(size_t item_size)
{
    return BLOCK_BYTES - BLOCK_BYTES % item_size;
}

static perfdata_error *write_block(struct pd_spool *spool)
{
    if (!spool->has_scratch)
        TRY(pd_scratch_file(&spool->scratch));
    spool->has_scratch = true;
    if (!pd_write_at(spool->scratch, spool->newest.items, spool->newest.count, spool->written))
        return pd_scratch_error(errno);
    spool->written += spool->newest.count;
    spool->newest.count = 0;
    return NULL;
}

static perfdata_error *read_block(struct pd_spool *spool, size_t size)
{
    TRY(VEC_RESERVE(&spool->oldest, size));
    if (pd_read_at(spool->scratch, spool->oldest.items, size, spool->read) != (ssize_t)size)
        return pd_scratch_error(errno);
    spool->oldest.count = size;
    spool->read += size;
    if (spool->read == spool->written)
        spool->read = spool->written = 0;
    return NULL;
}

perfdata_error *pd_spool_push(struct pd_spool *spool, const void *item, size_t size)
{
    if (spool->newest.count + size > BLOCK_BYTES)
        TRY(write_block(spool));
    return VEC_APPEND(&spool->newest, item, size);
}

perfdata_error *pd_spool_peek(struct pd_spool *spool, size_t size, const void **item)
{
    if (spool->taken == spool->oldest.count) {
        spool->taken = spool->oldest.count = 0;
        if (spool->read < spool->written)
            TRY(read_block(spool, block_size(size)));
        else
            SWAP(spool->oldest, spool->newest);
    }
    *item = spool->oldest.count ? spool->oldest.items + spool->taken : NULL;
    return NULL;
}

void pd_spool_free(struct pd_spool *spool)
{
    VEC_FREE(&spool->oldest);
    VEC_FREE(&spool->newest);
    if (spool->has_scratch)
        close(spool->scratch);
    spool->has_scratch = false;
}
