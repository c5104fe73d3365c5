/* Cutting one file's bytes into records, and unpacking the compressed ones. A record lies in a
 * chunk, and lasts until the next is taken unless the caller holds that chunk. */
#pragma once

#include "base/compress.h"
#include "format/chunk.h"
#include "format/record.h"

#include <zstd.h>

/* What the streams of a recording share. */
struct pd_source {
    struct pd_header *header;
    struct pd_chunks chunks;
    uint64_t bytes_read, packed_bytes, unpacked_bytes, unpacked_records;
    /* Optional: called when a signal interrupts a read, to say whether to go on. */
    perfdata_error *(*interrupted)(void *context);
    void *context;
};

struct pd_stream {
    struct pd_source *source;
    const char *name;
    int fd;
    bool seekable, finished;
    uint64_t next_read, limit; /* file offsets; UINT64_MAX is no limit */
    uint64_t record_offset;    /* of the last plain record */
    struct pd_window plain, unpacked;
    struct pd_lease lease;
    pd_bytes
        large; /* the last of simpleperf's records that was too large for a chunk, or in pieces */
    bool is_in_pieces;
    /* Of a file that was compressed as a whole. Offsets are then those in its unpacked form. */
    struct pd_unpacker *unpacker;
    struct pd_window archived;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool zstd_has_more;
};

/* The descriptor stays the caller's. */
void pd_stream_free(struct pd_stream *stream);

/* Maps the rest, `step` bytes at a time, if it is a large part of a file that allows that. */
void pd_stream_map(struct pd_stream *stream, size_t step);

/* The next `size` bytes, at most 64 KiB, or those that are left. They are not consumed. */
perfdata_error *pd_stream_peek(struct pd_stream *stream, size_t size, struct pd_cursor *bytes);

/* If the stream starts with gzip, zstd or xz data, makes it yield what that unpacks to. */
perfdata_error *pd_stream_detect_compression(struct pd_stream *stream);

/* Consumes bytes that lie between records, copying them unless `copy` is NULL. */
perfdata_error *pd_stream_take(struct pd_stream *stream, uint64_t size, uint8_t *copy);

/* The record is valid until the next call. At the end, or at damage, `finished` is set instead. */
perfdata_error *pd_stream_next(struct pd_stream *stream, struct pd_record *record);

/* The body of the last record, which may be larger than the record says. */
struct pd_cursor pd_stream_body(const struct pd_stream *stream, const struct pd_record *record);
