/* Unpacking gzip, zstd and xz data, a piece at a time. Members that follow each other count as one
 * stream, as they do for the programs of those names. */
#ifndef PD_BASE_UNPACK_H
#define PD_BASE_UNPACK_H

#include "base/cursor.h"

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

#endif
