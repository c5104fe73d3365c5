/* The compressed form in which a database holds code and source: one zstd frame. */
#ifndef PD_BASE_COMPRESS_H
#define PD_BASE_COMPRESS_H

#include "base/bytes.h"
#include "base/cursor.h"

#include <zstd.h>

/* These replace `out`. `*compressor` is NULL at first, and the caller's to free. */
perfdata_error *pd_compress(ZSTD_CCtx **compressor, const void *bytes, size_t size, pd_bytes *out);

/* The bytes are untrusted. */
perfdata_error *pd_decompress(struct pd_cursor in, pd_bytes *out);

#endif
