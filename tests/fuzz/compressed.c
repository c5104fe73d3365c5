/* Compressed streams. Two bytes choose the record type and the size of the payloads. The rest is
 * read as a zstd stream, and then as records, which compressing must not change. */
#include "fuzz.h"

#include "format/stream.h"

struct framing {
    uint32_t type;
    size_t payload;
};

/* What a stream held, up to the first record that is read differently when compressed. */
struct digest {
    uint64_t records, hash;
};

static struct digest read_stream(const void *bytes, size_t size, uint64_t most)
{
    struct pd_header header = {.path = "input"};
    struct pd_source source = {.header = &header};
    struct pd_stream stream = {&source, "input", memory_file(bytes, size).fd, true, .limit = size};
    struct digest digest = {0};
    struct pd_record record;
    while (digest.records < most && accepted(pd_stream_next(&stream, &record)) &&
           !stream.finished && record.type != RECORD_COMPRESSED &&
           record.type != RECORD_COMPRESSED2) {
        digest.records++;
        digest.hash =
            pd_hash_pair(digest.hash + record.type, pd_hash_bytes(record.body, record.size));
    }
    pd_stream_free(&stream);
    REQUIRE(!source.chunks.bytes_held);
    pd_chunks_free(&source.chunks);
    pd_header_free(&header);
    close(stream.fd);
    return digest;
}

static struct digest read_payloads(struct framing framing, const uint8_t *bytes, size_t size)
{
    enum { HEADER_SIZE = 16 };
    AUTO_FREE uint8_t *file = malloc(size + (size / framing.payload + 1) * HEADER_SIZE);
    REQUIRE(file);
    uint8_t *end = file;
    for (size_t at = 0; at < size; at += framing.payload) {
        size_t payload = MIN(framing.payload, size - at);
        size_t header_size = framing.type == RECORD_COMPRESSED2 ? HEADER_SIZE : 8;
        struct {
            uint32_t type;
            uint16_t misc, size;
            uint64_t payload;
        } header = {framing.type, 0, header_size + payload, payload};
        end = mempcpy(mempcpy(end, &header, header_size), bytes + at, payload);
    }
    return read_stream(file, end - file, UINT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct framing framing = {data[0] & 1 ? RECORD_COMPRESSED2 : RECORD_COMPRESSED, data[1] + 1};
    data += 2;
    size -= 2;
    read_payloads(framing, data, size);

    AUTO_FREE uint8_t *packed = malloc(ZSTD_compressBound(size));
    REQUIRE(packed);
    size_t packed_size = ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1);
    REQUIRE(!ZSTD_isError(packed_size));
    struct digest unpacked = read_payloads(framing, packed, packed_size);
    struct digest plain = read_stream(data, size, unpacked.records);
    REQUIRE(plain.records == unpacked.records && plain.hash == unpacked.hash);
    return 0;
}
