/* Cutting one file's bytes into records, and unpacking the compressed ones.
 *
 * Bytes are read once, into counted chunks. A record stays valid for as long as its chunk is held,
 * so records can be put in order without being copied. */
#ifndef PD_FORMAT_STREAM_H
#define PD_FORMAT_STREAM_H

#include "base/unpack.h"
#include "format/record.h"

#include <zstd.h>

enum { PD_CHUNK_SIZE = 1 << 18 };

struct pd_chunk {
    struct pd_chunk *next_free;
    size_t holders;
    uint8_t bytes[PD_CHUNK_SIZE];
};

/* What the streams of a recording share. */
struct pd_source {
    struct pd_header *header;
    struct pd_chunk *free_chunks;
    size_t chunks_in_use;
    uint64_t bytes_read, packed_bytes, unpacked_bytes, unpacked_records;
    /* Optional: called when a signal interrupts a read, to say whether to go on. */
    perfdata_error *(*interrupted)(void *context);
    void *context;
};

/* The unread bytes of a chunk. */
struct pd_window {
    struct pd_chunk *chunk;
    size_t start, end;
};

struct pd_stream {
    struct pd_source *source;
    const char *name;
    int fd;
    bool seekable, finished;
    uint64_t next_read, limit; /* file offsets; UINT64_MAX is no limit */
    uint64_t record_offset;    /* of the last plain record */
    struct pd_window plain, unpacked;
    /* Of a file that was compressed as a whole. Offsets are then those in its unpacked form. */
    struct pd_unpacker *unpacker;
    struct pd_window archived;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool zstd_has_more;
};

void pd_chunk_release(struct pd_source *source, struct pd_chunk *chunk);
void pd_source_free(struct pd_source *source);

/* The descriptor stays the caller's. */
void pd_stream_free(struct pd_stream *stream);

/* The next `size` bytes, at most 64 KiB, or those that are left. They are not consumed. */
perfdata_error *pd_stream_peek(struct pd_stream *stream, size_t size, struct pd_cursor *bytes);

/* If the stream starts with gzip, zstd or xz data, makes it yield what that unpacks to. */
perfdata_error *pd_stream_detect_compression(struct pd_stream *stream);

/* Consumes bytes that lie between records, copying them unless `copy` is NULL. */
perfdata_error *pd_stream_take(struct pd_stream *stream, uint64_t size, uint8_t *copy);

/* The record is valid until the next call. At the end, or at damage, `finished` is set instead. */
perfdata_error *pd_stream_next(struct pd_stream *stream, struct pd_record *record);

#endif
