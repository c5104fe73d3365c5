/* Writing the variable-length integers that base/cursor.h reads. */
#ifndef PD_BASE_BYTES_H
#define PD_BASE_BYTES_H

#include "base/vec.h"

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

#endif
