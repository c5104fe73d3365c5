/* Bounded reading of untrusted bytes in either byte order.
 *
 * A read past the end yields zero or NULL and sets `failed`, which stays set. A decoder can so read
 * all its fields and check once. */
#pragma once

#include "base/base.h"
#include "base/vec.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct pd_cursor {
    const uint8_t *at, *end;
    bool swap, failed;
};

/* An array of 64-bit values, left where it is. */
struct pd_words {
    const uint8_t *bytes;
    size_t count;
    bool swap;
};

static inline struct pd_cursor pd_cursor(const void *bytes, size_t size, bool swap)
{
    const uint8_t *at = bytes ? bytes : "";
    return (struct pd_cursor){at, at + size, swap, false};
}

static inline size_t pd_left(const struct pd_cursor *cursor)
{
    return cursor->end - cursor->at;
}

/* Starts loading the first `size` bytes, or all that there are, into the processor's cache. */
static inline void pd_prefetch(struct pd_cursor bytes, size_t size)
{
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; at < MIN(size, pd_left(&bytes)); at += CACHE_LINE)
        __builtin_prefetch(bytes.at + at);
}

static inline const uint8_t *pd_take(struct pd_cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > pd_left(cursor), 0)) {
        cursor->failed = true;
        cursor->at = cursor->end;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct pd_cursor pd_take_cursor(struct pd_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = pd_take(cursor, size);
    struct pd_cursor part = pd_cursor(bytes, bytes ? size : 0, cursor->swap);
    part.failed = !bytes;
    return part;
}

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t pd_load(const uint8_t *bytes, size_t size, bool swap)
{
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    switch (size) {
    case 1:
        return *bytes;
    case 2:
        memcpy(&u16, bytes, sizeof u16);
        return swap ? __builtin_bswap16(u16) : u16;
    case 4:
        memcpy(&u32, bytes, sizeof u32);
        return swap ? __builtin_bswap32(u32) : u32;
    default:
        memcpy(&u64, bytes, sizeof u64);
        return swap ? __builtin_bswap64(u64) : u64;
    }
}

static inline uint64_t pd_unsigned(struct pd_cursor *cursor, size_t size)
{
    const uint8_t *bytes = pd_take(cursor, size);
    return bytes ? pd_load(bytes, size, cursor->swap) : 0;
}

static inline uint8_t pd_u8(struct pd_cursor *cursor)
{
    return pd_unsigned(cursor, 1);
}

static inline uint16_t pd_u16(struct pd_cursor *cursor)
{
    return pd_unsigned(cursor, 2);
}

static inline uint32_t pd_u32(struct pd_cursor *cursor)
{
    return pd_unsigned(cursor, 4);
}

static inline int32_t pd_i32(struct pd_cursor *cursor)
{
    return (int32_t)pd_u32(cursor);
}

static inline uint64_t pd_u64(struct pd_cursor *cursor)
{
    return pd_unsigned(cursor, 8);
}

/* Writes the low `size` bytes of `value`. */
static inline void pd_store(uint8_t *place, size_t size, uint64_t value, bool big_endian)
{
    for (size_t i = 0; i < size; i++)
        place[big_endian ? size - 1 - i : i] = value >> 8 * i;
}

/* An integer in groups of seven bits, lowest first: LEB128. */
static inline uint64_t pd_leb(struct pd_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = pd_u8(in);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += shift < 64 ? 7 : 0;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t pd_uleb(struct pd_cursor *in)
{
    return pd_leb(in, false);
}

/* A number from `least` to `most`. Any other fails the cursor, and reads as 0. */
static inline uint64_t pd_bounded_uleb(struct pd_cursor *in, uint64_t least, uint64_t most)
{
    uint64_t number = pd_uleb(in);
    in->failed |= number < least || number > most;
    return in->failed ? 0 : number;
}

/* `count` groups of `width` words. */
static inline struct pd_words pd_take_words(struct pd_cursor *cursor, uint64_t count, size_t width)
{
    const uint8_t *bytes = pd_take(cursor, count > UINT32_MAX ? UINT64_MAX : count * width * 8);
    return (struct pd_words){bytes, bytes ? count * width : 0, cursor->swap};
}

static inline uint64_t pd_word(const struct pd_words *words, size_t index)
{
    return pd_load(words->bytes + 8 * index, 8, words->swap);
}

/* Text that ends in a NUL, or "" on failure. */
static inline const char *pd_text(struct pd_cursor *cursor)
{
    const uint8_t *text = pd_take(cursor, strnlen((const char *)cursor->at, pd_left(cursor)) + 1);
    return text ? (const char *)text : "";
}

/* Text after its padded 32-bit length. */
static inline const char *pd_sized_text(struct pd_cursor *cursor)
{
    struct pd_cursor part = pd_take_cursor(cursor, pd_u32(cursor));
    const char *text = pd_left(&part) ? pd_text(&part) : "";
    cursor->failed |= part.failed;
    return text;
}

typedef VEC(uint8_t) pd_bytes;

enum { PD_LONGEST_LEB = 10 };

/* Makes room for `count` more integers. */
static inline perfdata_error *pd_reserve_lebs(pd_bytes *bytes, size_t count)
{
    return VEC_RESERVE(bytes, bytes->count + count * PD_LONGEST_LEB);
}

static inline perfdata_error *pd_append_bytes(pd_bytes *to, const void *bytes, size_t size)
{
    return VEC_APPEND(to, bytes, size);
}

/* There must be room. */
static inline void pd_put_uleb(pd_bytes *bytes, uint64_t value)
{
    uint8_t *at = bytes->items + bytes->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = value | 0x80;
    *at++ = value;
    bytes->count = at - bytes->items;
}

/* Folds a difference, so that it is a small number if it is small in either direction. */
static inline uint64_t pd_zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t pd_unzigzag(uint64_t folded)
{
    return folded >> 1 ^ -(folded & 1);
}
