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

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, LARGEST_WINDOW_BITS = 30 };

enum format { GZIP, ZSTD, XZ };

struct pd_unpacker {
    enum format format;
    enum pd_unpack_state state;
    z_stream gzip;
    ZSTD_DStream *zstd;
    lzma_stream xz;
};

static bool starts_with(struct pd_cursor bytes, const char *magic)
{
    return pd_left(&bytes) >= strlen(magic) && !memcmp(bytes.at, magic, strlen(magic));
}

/* Returns false when memory runs out. */
static bool start_member(struct pd_unpacker *unpacker)
{
    unpacker->state = PD_UNPACK_INSIDE;
    if (unpacker->format == XZ)
        return lzma_stream_decoder(&unpacker->xz, BIT(LARGEST_WINDOW_BITS), 0) == LZMA_OK;
    if (unpacker->format == GZIP)
        return (unpacker->gzip.state ? inflateReset(&unpacker->gzip)
                                     : inflateInit2(&unpacker->gzip, GZIP_WINDOW)) == Z_OK;
    if (!unpacker->zstd && (unpacker->zstd = ZSTD_createDStream()))
        ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    return unpacker->zstd;
}

perfdata_error *pd_unpacker_create(struct pd_cursor start, struct pd_unpacker **unpacker)
{
    static const struct {
        const char *magic;
        enum format format;
    } signatures[] = {{"\x1f\x8b\x08", GZIP},
                      {"\x28\xb5\x2f\xfd", ZSTD},
                      {"\x50\x2a\x4d\x18", ZSTD}, /* pzstd starts with a frame to skip */
                      {"\xfd\x37zXZ", XZ}};
    *unpacker = NULL;
    for (size_t i = 0; i < COUNT_OF(signatures) && !*unpacker; i++) {
        if (!starts_with(start, signatures[i].magic))
            continue;
        TRY_ALLOC(*unpacker = calloc(1, sizeof **unpacker));
        (*unpacker)->format = signatures[i].format;
        (*unpacker)->state = PD_UNPACK_BETWEEN;
    }
    return NULL;
}

void pd_unpacker_free(struct pd_unpacker *unpacker)
{
    if (!unpacker)
        return;
    inflateEnd(&unpacker->gzip);
    ZSTD_freeDStream(unpacker->zstd);
    lzma_end(&unpacker->xz);
    free(unpacker);
}

static void note(struct pd_unpacker *unpacker, bool ended, bool goes_on)
{
    if (ended || !goes_on)
        unpacker->state = ended ? PD_UNPACK_BETWEEN : PD_UNPACK_DAMAGED;
}

static perfdata_error *step_gzip(struct pd_unpacker *unpacker, struct pd_cursor *in, uint8_t *out,
                                 size_t *size)
{
    z_stream *stream = &unpacker->gzip;
    stream->next_in = in->at;
    stream->avail_in = MIN(pd_left(in), UINT_MAX);
    stream->next_out = out;
    stream->avail_out = MIN(*size, UINT_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    TRY_ALLOC(status != Z_MEM_ERROR);
    in->at = stream->next_in;
    *size = stream->next_out - out;
    note(unpacker, status == Z_STREAM_END, status == Z_OK || status == Z_BUF_ERROR);
    return NULL;
}

static perfdata_error *step_zstd(struct pd_unpacker *unpacker, struct pd_cursor *in, void *out,
                                 size_t *size)
{
    ZSTD_inBuffer from = {in->at, pd_left(in), 0};
    ZSTD_outBuffer to = {out, *size, 0};
    size_t status = ZSTD_decompressStream(unpacker->zstd, &to, &from);
    TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
    in->at += from.pos;
    *size = to.pos;
    note(unpacker, !status, !ZSTD_isError(status));
    return NULL;
}

static perfdata_error *step_xz(struct pd_unpacker *unpacker, struct pd_cursor *in, uint8_t *out,
                               size_t *size)
{
    lzma_stream *stream = &unpacker->xz;
    stream->next_in = in->at;
    stream->avail_in = pd_left(in);
    stream->next_out = out;
    stream->avail_out = *size;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    TRY_ALLOC(status != LZMA_MEM_ERROR);
    in->at = stream->next_in;
    *size = stream->next_out - out;
    note(unpacker, status == LZMA_STREAM_END, status == LZMA_OK || status == LZMA_BUF_ERROR);
    return NULL;
}

perfdata_error *pd_unpack(struct pd_unpacker *unpacker, struct pd_cursor *in, uint8_t *out,
                          size_t *size)
{
    while (unpacker->state == PD_UNPACK_BETWEEN && pd_left(in) && !*in->at)
        in->at++; /* padding */
    if (unpacker->state == PD_UNPACK_BETWEEN && pd_left(in))
        TRY_ALLOC(start_member(unpacker));
    if (unpacker->state != PD_UNPACK_INSIDE) {
        *size = 0;
        return NULL;
    }
    if (unpacker->format == ZSTD)
        return step_zstd(unpacker, in, out, size);
    return (unpacker->format == GZIP ? step_gzip : step_xz)(unpacker, in, out, size);
}

enum pd_unpack_state pd_unpack_state(const struct pd_unpacker *unpacker)
{
    return unpacker->state;
}

static void free_unpacker(struct pd_unpacker **unpacker)
{
    pd_unpacker_free(*unpacker);
}

perfdata_error *pd_unpack_bytes(struct pd_cursor packed, size_t limit, uint8_t **bytes,
                                size_t *size)
{
    enum { STEP = 1 << 16 };
    AUTO(free_unpacker) struct pd_unpacker *unpacker = NULL;
    AUTO_VEC VEC(uint8_t) plain = {0};
    *bytes = NULL;
    TRY(pd_unpacker_create(packed, &unpacker));
    for (bool moved = unpacker; moved && plain.count <= limit;) {
        TRY(VEC_RESERVE(&plain, plain.count + STEP));
        size_t made = plain.capacity - plain.count, before = pd_left(&packed);
        TRY(pd_unpack(unpacker, &packed, plain.items + plain.count, &made));
        plain.count += made;
        moved = made || pd_left(&packed) < before;
    }
    *size = plain.count;
    if (unpacker && unpacker->state == PD_UNPACK_BETWEEN && plain.count <= limit)
        *bytes = TAKE(plain.items);
    return NULL;
}
