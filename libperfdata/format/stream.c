#include "format/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd_errors.h>

enum {
    RECORD_HEADER_SIZE = 8,
    LARGEST_RECORD = 1 << 26,
    PREFETCH_DISTANCE = 4096,
    /* What compressed data may unpack to: an allowance, and so much for each byte. */
    UNPACKED_BYTES_ALLOWED = 1 << 28,
    UNPACKED_BYTES_RATIO = 4096,
    UNPACKED_RECORDS_ALLOWED = 1 << 20,
    UNPACKED_RECORDS_RATIO = 16,
};

void pd_stream_free(struct pd_stream *stream)
{
    if (!stream->source)
        return;
    pd_end_lease(&stream->lease);
    pd_chunk_release(&stream->source->chunks, TAKE(stream->plain.chunk));
    pd_chunk_release(&stream->source->chunks, TAKE(stream->unpacked.chunk));
    pd_chunk_release(&stream->source->chunks, TAKE(stream->archived.chunk));
    VEC_FREE(&stream->large);
    ZSTD_freeDStream(TAKE(stream->zstd));
    pd_unpacker_free(TAKE(stream->unpacker));
}

static struct pd_cursor view(const struct pd_stream *stream, const struct pd_window *window)
{
    return pd_cursor(window->chunk ? window->chunk->bytes + window->start : NULL, pd_unread(window),
                     stream->source->header->swap);
}

/* Leaves room to add bytes, by moving the unread ones to a new chunk when this one is full. */
static perfdata_error *make_room(struct pd_source *source, struct pd_window *window)
{
    if (window->chunk && !window->chunk->is_mapped && window->end < PD_CHUNK_SIZE)
        return NULL;
    struct pd_chunk *chunk = pd_chunk_take(&source->chunks);
    TRY_ALLOC(chunk);
    if (window->chunk)
        memcpy(chunk->bytes, window->chunk->bytes + window->start, pd_unread(window));
    pd_chunk_release(&source->chunks, window->chunk);
    *window = (struct pd_window){chunk, 0, pd_unread(window)};
    return NULL;
}

/* Adds at most `most` bytes of the file to a window. Sets `*got` to 0 at its end. */
static perfdata_error *read_into(struct pd_stream *stream, struct pd_window *window, uint64_t most,
                                 size_t *got)
{
    struct pd_source *source = stream->source;
    TRY(make_room(source, window));
    uint8_t *to = window->chunk->bytes + window->end;
    size_t room = MIN(PD_CHUNK_SIZE - window->end, most);
    ssize_t result;
    while ((result = stream->seekable ? pread(stream->fd, to, room, (off_t)stream->next_read)
                                      : read(stream->fd, to, room)) < 0) {
        if (errno != EINTR)
            return pd_system_error(errno, "cannot read %s", stream->name);
        TRY(source->interrupted ? source->interrupted(source->context) : NULL);
    }
    *got = result;
    window->end += result;
    source->bytes_read += result;
    return NULL;
}

/* Damage may show only in a checksum at the end, so nothing before it can be trusted. */
static perfdata_error *check_unpacking(struct pd_stream *stream, bool ended)
{
    struct pd_header *header = stream->source->header;
    enum pd_unpack_state state = pd_unpack_state(stream->unpacker);
    if (state == PD_UNPACK_DAMAGED)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s has damaged compressed data; copy or compress it again", stream->name);
    if (stream->next_read >
        UNPACKED_BYTES_ALLOWED + UNPACKED_BYTES_RATIO * stream->source->bytes_read)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s unpacks to more than a real recording does; if it is one, unpack it "
                        "first",
                        stream->name);
    if (!ended || state == PD_UNPACK_BETWEEN)
        return NULL;
    header->incomplete = true;
    return pd_header_warn(header, "incomplete", "its whole records are used; copy it again",
                          "the compressed data of %s is cut short", stream->name);
}

static perfdata_error *unpack_into(struct pd_stream *stream, struct pd_window *window, size_t *got)
{
    TRY(make_room(stream->source, window));
    for (size_t more = 1; more;) {
        struct pd_cursor in = view(stream, &stream->archived);
        *got = PD_CHUNK_SIZE - window->end;
        TRY(pd_unpack(stream->unpacker, &in, window->chunk->bytes + window->end, got));
        size_t taken = pd_unread(&stream->archived) - pd_left(&in);
        stream->archived.start += taken;
        window->end += *got;
        if (*got || pd_unpack_state(stream->unpacker) == PD_UNPACK_DAMAGED)
            break;
        if (!taken)
            TRY(read_into(stream, &stream->archived, UINT64_MAX, &more));
    }
    return check_unpacking(stream, !*got);
}

static perfdata_error *fill(struct pd_stream *stream, size_t size)
{
    struct pd_window *window = &stream->plain;
    while (pd_unread(window) < size && stream->next_read < stream->limit) {
        size_t got =
            pd_lease_fill(&stream->lease, &stream->source->chunks, window, stream->next_read);
        if (got) {
            stream->source->bytes_read += got;
        } else if (stream->unpacker) {
            TRY(unpack_into(stream, window, &got));
        } else {
            TRY(read_into(stream, window, stream->limit - stream->next_read, &got));
        }
        if (!got)
            stream->limit = stream->next_read;
        stream->next_read += got;
    }
    return NULL;
}

void pd_stream_map(struct pd_stream *stream, size_t step)
{
    if (stream->seekable && !stream->unpacker && stream->limit > stream->next_read + PD_CHUNK_SIZE)
        stream->lease = pd_take_lease(stream->fd, stream->limit, step);
}

perfdata_error *pd_stream_detect_compression(struct pd_stream *stream)
{
    enum { LONGEST_MAGIC = 6 };
    TRY(fill(stream, LONGEST_MAGIC));
    TRY(pd_unpacker_create(view(stream, &stream->plain), &stream->unpacker));
    if (stream->unpacker) {
        stream->archived = stream->plain;
        stream->plain = (struct pd_window){0};
        stream->next_read = 0;
        stream->limit = UINT64_MAX;
    }
    return NULL;
}

perfdata_error *pd_stream_peek(struct pd_stream *stream, size_t size, struct pd_cursor *bytes)
{
    TRY(fill(stream, size));
    *bytes = view(stream, &stream->plain);
    return NULL;
}

static perfdata_error *give_up(struct pd_stream *stream, const char *why)
{
    struct pd_header *header = stream->source->header;
    stream->finished = header->incomplete = true;
    return pd_header_warn(header, "incomplete",
                          "the records before it are used; for all of them, copy or record it "
                          "again, with perf's messages kept out of it",
                          "%s %s at byte %" PRIu64, stream->name, why, stream->record_offset);
}

perfdata_error *pd_stream_take(struct pd_stream *stream, uint64_t size, uint8_t *copy)
{
    while (size) {
        TRY(fill(stream, 1));
        size_t step = MIN(size, pd_unread(&stream->plain));
        if (!step)
            return give_up(stream, "is cut short in the record");
        if (copy)
            copy = mempcpy(copy, stream->plain.chunk->bytes + stream->plain.start, step);
        stream->plain.start += step;
        size -= step;
    }
    return NULL;
}

/* Reads the header at the start of a window into `record`. Returns the whole record's size, which
 * is that of a header while there is not yet one, or 0 if this cannot be a record. */
static size_t frame(const struct pd_stream *stream, const struct pd_window *window,
                    struct pd_record *record)
{
    struct pd_cursor in = view(stream, window);
    *record = (struct pd_record){.type = pd_u32(&in), .chunk = window->chunk};
    record->misc = pd_u16(&in);
    size_t size = pd_u16(&in);
    if (in.failed)
        return RECORD_HEADER_SIZE;
    if (record->type >= RECORD_FIRST_OF_SIMPLEPERF)
        size |= (size_t)record->misc << 16;
    if (size < RECORD_HEADER_SIZE || !record->type || record->type > RECORD_LAST_PLAUSIBLE)
        return 0;
    record->body = in.at;
    record->size = size > UINT16_MAX ? 0 : size - RECORD_HEADER_SIZE;
    return size;
}

static perfdata_error *take_large(struct pd_stream *stream, size_t size)
{
    stream->large.count = 0;
    if (size > LARGEST_RECORD || size > stream->limit - stream->record_offset)
        return pd_stream_take(stream, size, NULL);
    TRY(VEC_EXTEND(&stream->large, size));
    return pd_stream_take(stream, size, stream->large.items);
}

/* The pieces are passed on as they are, and the record that ends them as the whole. */
static perfdata_error *join_pieces(struct pd_stream *stream, struct pd_record *record)
{
    if (record->type == RECORD_SIMPLEPERF_PIECE) {
        stream->large.count = stream->is_in_pieces ? stream->large.count : 0;
        stream->is_in_pieces = true;
        return stream->large.count > LARGEST_RECORD
                   ? NULL
                   : pd_append_bytes(&stream->large, record->body, record->size);
    }
    struct pd_cursor in =
        pd_cursor(stream->large.items, stream->large.count, stream->source->header->swap);
    uint32_t type = pd_u32(&in);
    if (stream->is_in_pieces &&
        (type == RECORD_SIMPLEPERF_KALLSYMS || type == RECORD_SIMPLEPERF_TRACING_DATA ||
         type == RECORD_TRACING_DATA))
        record->type = type == RECORD_TRACING_DATA ? RECORD_SIMPLEPERF_TRACING_DATA : type;
    stream->is_in_pieces = false;
    record->size = 0;
    return NULL;
}

struct pd_cursor pd_stream_body(const struct pd_stream *stream, const struct pd_record *record)
{
    struct pd_cursor in =
        pd_cursor(stream->large.items, stream->large.count, stream->source->header->swap);
    pd_take(&in, RECORD_HEADER_SIZE);
    return record->size ? pd_record_body(stream->source->header, record) : in;
}

static perfdata_error *next_plain(struct pd_stream *stream, struct pd_record *record)
{
    struct pd_window *window = &stream->plain;
    stream->record_offset = stream->next_read - pd_unread(window);
    size_t size;
    while ((size = frame(stream, window, record)) > pd_unread(window) && size <= UINT16_MAX) {
        TRY(fill(stream, size));
        if (pd_unread(window) >= size)
            continue;
        if (pd_unread(window) || pd_unread(&stream->unpacked))
            return give_up(stream, "is cut short in the record");
        stream->finished = true;
        return NULL;
    }
    if (!size)
        return give_up(stream, "holds something that is not a record");
    if (size > UINT16_MAX)
        return take_large(stream, size);
    window->start += size;
    if (stream->lease.end && pd_unread(window) > PREFETCH_DISTANCE) { /* no read has cached it */
        struct pd_cursor later = view(stream, window);
        later.at += PREFETCH_DISTANCE;
        pd_prefetch(later, size <= PREFETCH_DISTANCE ? size : 0);
    }
    return NULL;
}

/* All payloads of a file form one zstd stream, in which records straddle payloads. */
static perfdata_error *start_payload(struct pd_stream *stream, const struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(stream->source->header, record);
    if (record->type == RECORD_COMPRESSED2)
        in = pd_take_cursor(&in, pd_u64(&in));
    if (in.failed)
        return give_up(stream, "has damaged compressed data");
    if (!stream->zstd)
        TRY_ALLOC(stream->zstd = ZSTD_createDStream());
    stream->source->header->compressed = true;
    stream->packed = (ZSTD_inBuffer){in.at, pd_left(&in), 0};
    stream->source->packed_bytes += pd_left(&in);
    stream->zstd_has_more = true;
    return NULL;
}

static perfdata_error *check_growth(const struct pd_source *source)
{
    if (source->unpacked_bytes <=
            UNPACKED_BYTES_ALLOWED + UNPACKED_BYTES_RATIO * source->packed_bytes &&
        source->unpacked_records <=
            UNPACKED_RECORDS_ALLOWED + UNPACKED_RECORDS_RATIO * source->packed_bytes)
        return NULL;
    return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                    "%s unpacks to more than a real recording does (%" PRIu64 " bytes from %" PRIu64
                    "); record without -z",
                    source->header->path, source->unpacked_bytes, source->packed_bytes);
}

static perfdata_error *unpack(struct pd_stream *stream)
{
    struct pd_window *window = &stream->unpacked;
    TRY(make_room(stream->source, window));
    ZSTD_outBuffer out = {window->chunk->bytes, PD_CHUNK_SIZE, window->end};
    size_t status = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
    TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
    if (ZSTD_isError(status))
        return give_up(stream, "has damaged compressed data");
    stream->source->unpacked_bytes += out.pos - window->end;
    window->end = out.pos;
    stream->zstd_has_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
    return check_growth(stream->source);
}

perfdata_error *pd_stream_next(struct pd_stream *stream, struct pd_record *record)
{
    while (!stream->finished) {
        if (stream->zstd) {
            size_t size = frame(stream, &stream->unpacked, record);
            if (!size || size > UINT16_MAX)
                return give_up(stream, "has damaged compressed data");
            if (size <= pd_unread(&stream->unpacked)) {
                stream->unpacked.start += size;
                stream->source->unpacked_records++;
                return NULL;
            }
            if (stream->zstd_has_more) {
                TRY(unpack(stream));
                continue;
            }
        }
        TRY(next_plain(stream, record));
        if (!stream->finished && (record->type == RECORD_SIMPLEPERF_PIECE ||
                                  record->type == RECORD_SIMPLEPERF_LAST_PIECE))
            return join_pieces(stream, record);
        if (stream->finished ||
            (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
            break;
        TRY(start_payload(stream, record));
    }
    return NULL;
}
