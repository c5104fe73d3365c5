/* The facts of SQLite's file format, from https://www.sqlite.org/fileformat2.html. */
#pragma once

#include "base/cursor.h"

/* Places in the file's header. */
enum { PD_RESERVED_AT = 20, PD_CHANGE_COUNTER_AT = 24, PD_PAGE_COUNT_AT = 28, PD_FREELIST_AT = 32 };
enum { PD_FREE_COUNT_AT = 36, PD_SCHEMA_FORMAT_AT = 44, PD_AUTO_VACUUM_AT = 52 };
enum { PD_ENCODING_AT = 56, PD_VALID_FOR_AT = 92, PD_FILE_HEADER_SIZE = 100 };

/* The first byte of a B-tree's page: a kind of tree, and a flag. */
enum { PD_INDEX_TREE = 2, PD_TABLE_TREE = 5, PD_LEAF = 8 };

enum { PD_DEEPEST_TREE = 20 };

static inline struct pd_cursor pd_page_cursor(const uint8_t *page, size_t size, uint64_t offset)
{
    struct pd_cursor in = pd_cursor(page, size, !HOST_IS_BIG_ENDIAN);
    pd_take(&in, offset);
    return in;
}

/* SQLite's own kind of varint, highest bits first. */
static inline uint64_t pd_page_varint(struct pd_cursor *in)
{
    uint64_t value = 0;
    for (int i = 0; i < 8; i++) {
        uint8_t byte = pd_u8(in);
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
    }
    return value << 8 | pd_u8(in);
}

/* How much of a payload is in its cell. The rest goes on in a chain of pages, each of which starts
 * with the number of the next. */
static inline uint64_t pd_bytes_in_cell(size_t page_size, int kind, uint64_t payload)
{
    uint64_t most =
        kind == (PD_TABLE_TREE | PD_LEAF) ? page_size - 35 : (page_size - 12) * 64 / 255 - 23;
    if (payload <= most)
        return payload;
    uint64_t least = (page_size - 12) * 32 / 255 - 23;
    uint64_t filling = least + (payload - least) % (page_size - 4);
    return filling <= most ? filling : least;
}
