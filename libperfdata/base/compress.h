/* Compression. A database holds code and source as one zstd frame each. Input in gzip, zstd or xz
 * is unpacked a piece at a time, and members that follow each other count as one stream. */
#pragma once

#include "base/cursor.h"

#include <zstd.h>

/* These replace `out`. `*compressor` is NULL at first, and the caller's to free. */
perfdata_error *pd_compress(ZSTD_CCtx **compressor, const void *bytes, size_t size, pd_bytes *out);

/* The bytes are untrusted. */
perfdata_error *pd_decompress(struct pd_cursor in, pd_bytes *out);

enum pd_unpack_state {
    PD_UNPACK_INSIDE,  /* the data cannot end here */
    PD_UNPACK_BETWEEN, /* a member has ended, and its checksum was right */
    PD_UNPACK_DAMAGED,
};

struct pd_unpacker;

/* Sets `*unpacker` to NULL unless `start`, 6 bytes or more, is the start of such data. */
perfdata_error *pd_unpacker_create(struct pd_cursor start, struct pd_unpacker **unpacker);
void pd_unpacker_free(struct pd_unpacker *unpacker);

/* Takes bytes from `in`, and writes at most `*size` to `out`. Sets `*size` to how many it wrote. It
 * needs more input once it has neither taken nor written any. */
perfdata_error *pd_unpack(struct pd_unpacker *unpacker, struct pd_cursor *in, uint8_t *out,
                          size_t *size);

enum pd_unpack_state pd_unpack_state(const struct pd_unpacker *unpacker);

/* Unpacks all of `packed` into memory that the caller frees. `*bytes` is NULL if it is not such
 * data, is damaged, or unpacks to more than `limit`. */
perfdata_error *pd_unpack_bytes(struct pd_cursor packed, size_t limit, uint8_t **bytes,
                                size_t *size);
