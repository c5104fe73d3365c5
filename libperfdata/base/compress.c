#include "base/compress.h"

#include <zstd_errors.h>

/* The first level above this one takes twice as long, to save a sixth. */
enum { LEVEL = -1, LARGEST_CONTENT = 256 << 20 };

perfdata_error *pd_compress(ZSTD_CCtx **compressor, const void *bytes, size_t size, pd_bytes *out)
{
    if (!*compressor)
        TRY_ALLOC(*compressor = ZSTD_createCCtx());
    TRY(VEC_RESERVE(out, ZSTD_compressBound(size)));
    size_t result = ZSTD_compressCCtx(*compressor, out->items, out->capacity, bytes, size, LEVEL);
    TRY_ALLOC(!ZSTD_isError(result));
    out->count = result;
    return NULL;
}

perfdata_error *pd_decompress(struct pd_cursor in, pd_bytes *out)
{
    unsigned long long size = ZSTD_getFrameContentSize(in.at, pd_left(&in));
    out->count = 0;
    if (size <= LARGEST_CONTENT) {
        TRY(VEC_RESERVE(out, size + 1));
        size_t result = ZSTD_decompress(out->items, size, in.at, pd_left(&in));
        TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
        if (result == size) {
            out->count = size;
            return NULL;
        }
    }
    return pd_damaged("%s", "stored code or source cannot be unpacked");
}
