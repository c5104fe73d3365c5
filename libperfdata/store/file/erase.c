#include "store/file/erase.h"

#include "base/file.h"
#include "store/file/page_format.h"

#include <errno.h>
#include <fcntl.h>

/* Each trunk page names the next, and then its leaves. A trunk is itself still in use. */
perfdata_error *pd_find_free_pages(struct pd_staging *staging, bool *is_free)
{
    AUTO_FREE uint8_t *page = malloc(staging->page_size);
    TRY_ALLOC(page);
    uint64_t found = 0, expected = 0;
    for (uint32_t trunk = 1; trunk && trunk <= staging->pages && found <= expected;) {
        if (!pd_staging_read(staging, trunk, page))
            return pd_system_error(errno, "cannot read %s", staging->path);
        bool is_header = trunk == 1 && !expected;
        struct pd_cursor in =
            pd_page_cursor(page, staging->page_size, is_header ? PD_FREELIST_AT : 0);
        trunk = pd_u32(&in);
        uint32_t count = pd_u32(&in);
        expected = is_header ? MIN(count, staging->pages) : expected;
        found += !is_header;
        for (uint32_t leaf; !is_header && count-- && (leaf = pd_u32(&in)) > 1; found++)
            is_free[leaf <= staging->pages ? leaf : 0] = true;
        if (!expected)
            break;
    }
    return found != expected || is_free[0] ? pd_damaged("its list of %s is wrong", "free pages")
                                           : NULL;
}

static bool is_damaged(void)
{
    errno = EUCLEAN;
    return false;
}

static uint64_t offset_of(const struct pd_eraser *eraser, uint32_t page)
{
    return (uint64_t)(page - 1) * eraser->page_size;
}

static bool read_page(const struct pd_eraser *eraser, uint32_t number, uint8_t *page, size_t size)
{
    if (!number || number > eraser->pages)
        return is_damaged();
    errno = EUCLEAN;
    return pd_read_at(eraser->fd, page, size, offset_of(eraser, number)) == (ssize_t)size;
}

/* Of a page that is in `page`. Writes only if there is something to erase. */
static bool erase(const struct pd_eraser *eraser, uint32_t number, uint8_t *page, uint64_t start,
                  uint64_t end)
{
    if (start > end || end > eraser->page_size)
        return is_damaged();
    return pd_is_zero(page + start, end - start) ||
           pd_write_at(eraser->fd, memset(page + start, 0, end - start), end - start,
                       offset_of(eraser, number) + start);
}

static bool erase_rest(const struct pd_eraser *eraser, uint32_t number, uint64_t start)
{
    AUTO_FREE uint8_t *page = malloc(eraser->page_size);
    return page && read_page(eraser, number, page, eraser->page_size) &&
           erase(eraser, number, page, start, eraser->page_size);
}

static bool erase_run(const struct pd_eraser *eraser, uint32_t first, uint32_t end)
{
    if (!fallocate(eraser->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                   (off_t)offset_of(eraser, first), (off_t)(end - first) * eraser->page_size))
        return true;
    while (first < end && erase_rest(eraser, first, 0))
        first++;
    return first == end;
}

static bool erase_trunks(const struct pd_eraser *eraser)
{
    uint8_t start[PD_FREELIST_AT + 4];
    if (!read_page(eraser, 1, start, sizeof start))
        return false;
    struct pd_cursor in = pd_page_cursor(start, sizeof start, PD_FREELIST_AT);
    for (uint32_t trunk = pd_u32(&in), next, left = eraser->pages; trunk && left--; trunk = next) {
        if (!read_page(eraser, trunk, start, sizeof start))
            return false;
        in = pd_page_cursor(start, sizeof start, 0);
        next = pd_u32(&in);
        if (!erase_rest(eraser, trunk, 8 + 4 * (uint64_t)pd_u32(&in)))
            return false;
    }
    return true;
}

bool pd_erase_free_pages(const struct pd_eraser *eraser, const bool *is_free)
{
    for (uint32_t first = 1, end; first <= eraser->pages; first = end + 1) {
        for (end = first; end <= eraser->pages && is_free[end];)
            end++;
        if (end > first && !erase_run(eraser, first, end))
            return false;
    }
    return erase_trunks(eraser);
}

/* A payload that is too large for its cell goes on in a chain of pages, and may not fill the last.
 */
static bool erase_after_payload(struct pd_eraser *eraser, int kind, struct pd_cursor cell)
{
    uint64_t size = pd_page_varint(&cell), room = eraser->page_size - 4;
    uint64_t in_cell = pd_bytes_in_cell(eraser->page_size, kind, size);
    if ((size - in_cell) % room == 0)
        return true;
    if (kind == (PD_TABLE_TREE | PD_LEAF))
        pd_page_varint(&cell); /* its rowid */
    pd_take(&cell, in_cell);
    uint32_t number = pd_u32(&cell);
    for (size -= in_cell; size > room; size -= room) {
        uint8_t next[4];
        if (++eraser->visits > eraser->pages || !read_page(eraser, number, next, sizeof next))
            return is_damaged();
        number = pd_load(next, sizeof next, !HOST_IS_BIG_ENDIAN);
    }
    return erase_rest(eraser, number, 4 + size);
}

/* Each free block starts with the place of the next, which is further on, and its own size. */
static bool erase_free_blocks(const struct pd_eraser *eraser, uint32_t number, uint8_t *page,
                              uint32_t block)
{
    for (uint32_t next; block; block = next) {
        struct pd_cursor in = pd_page_cursor(page, eraser->page_size, block);
        if ((next = pd_u16(&in)) && next <= block)
            return is_damaged();
        if (!erase(eraser, number, page, block + 4, block + pd_u16(&in)))
            return false;
    }
    return true;
}

static bool erase_below(struct pd_eraser *eraser, uint32_t number, int depth)
{
    AUTO_FREE uint8_t *page = malloc(eraser->page_size);
    if (!page || !read_page(eraser, number, page, eraser->page_size))
        return false;
    struct pd_cursor in =
        pd_page_cursor(page, eraser->page_size, number == 1 ? PD_FILE_HEADER_SIZE : 0);
    int kind = pd_u8(&in);
    uint32_t first_block = pd_u16(&in), cells = pd_u16(&in), content = pd_u16(&in) ?: 65536;
    bool is_interior = !(kind & PD_LEAF);
    if (((kind & ~PD_LEAF) != PD_INDEX_TREE && (kind & ~PD_LEAF) != PD_TABLE_TREE) ||
        depth > PD_DEEPEST_TREE || ++eraser->visits > eraser->pages)
        return is_damaged();
    pd_u8(&in); /* the bytes in gaps too small for a block, which are three at most */
    if (is_interior && !erase_below(eraser, pd_u32(&in), depth + 1))
        return false;
    while (cells--) {
        struct pd_cursor cell = pd_page_cursor(page, eraser->page_size, pd_u16(&in));
        if ((is_interior && !erase_below(eraser, pd_u32(&cell), depth + 1)) ||
            (kind != PD_TABLE_TREE && !erase_after_payload(eraser, kind, cell)))
            return false;
    }
    return erase(eraser, number, page, in.at - page, content) &&
           erase_free_blocks(eraser, number, page, first_block);
}

/* An extension of SQLite's can reserve the end of each page, for a checksum that this would break.
 */
bool pd_erase_in_tree(struct pd_eraser *eraser, uint32_t root)
{
    uint8_t header[PD_FILE_HEADER_SIZE];
    if (!read_page(eraser, 1, header, sizeof header))
        return false;
    errno = EOPNOTSUPP;
    return !header[PD_RESERVED_AT] && erase_below(eraser, root, 0);
}
