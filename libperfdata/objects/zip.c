/* A zip file ends with a record that locates its directory. Each entry of that locates a member's
 * own header, which the contents follow. The 64-bit extension is not read. */
#include "objects/zip.h"

#include "base/cursor.h"

#include <stdio.h>

enum { END_MAGIC = 0x06054b50, ENTRY_MAGIC = 0x02014b50, HEADER_MAGIC = 0x04034b50 };
enum { END_SIZE = 22, HEADER_SIZE = 30, LONGEST_COMMENT = 0xffff, LARGEST_DIRECTORY = 1 << 26 };
enum { STORED = 0 };

static struct pd_cursor little_endian(const uint8_t *bytes, size_t size)
{
    return pd_cursor(bytes, size, HOST_IS_BIG_ENDIAN);
}

/* `shift` is the size of what was put before the zip, such as a launcher. */
struct directory {
    uint64_t offset, size, shift;
};

static struct directory find_directory(struct pd_pinned_file *file)
{
    uint8_t tail[END_SIZE + LONGEST_COMMENT];
    size_t size = MIN((uint64_t)file->status.st_size, sizeof tail);
    uint64_t start = file->status.st_size - size;
    if (!pd_pinned_read(file, tail, size, start))
        return (struct directory){0};
    for (size_t end = size; end >= END_SIZE; end--) {
        struct pd_cursor in = little_endian(tail + end - END_SIZE, END_SIZE);
        if (pd_u32(&in) != END_MAGIC)
            continue;
        pd_take(&in, 8); /* disks and counts */
        uint64_t length = pd_u32(&in), stated = pd_u32(&in), place = start + end - END_SIZE;
        if (stated + length <= place && length <= LARGEST_DIRECTORY)
            return (struct directory){place - length, length, place - length - stated};
    }
    return (struct directory){0};
}

/* Returns 0 if there is no member's header at `header`. */
static uint64_t contents_after(struct pd_pinned_file *file, uint64_t header)
{
    uint8_t bytes[HEADER_SIZE];
    if (header + sizeof bytes > (uint64_t)file->status.st_size ||
        !pd_pinned_read(file, bytes, sizeof bytes, header))
        return 0;
    struct pd_cursor in = little_endian(bytes, sizeof bytes);
    if (pd_u32(&in) != HEADER_MAGIC)
        return 0;
    pd_take(&in, 22);
    uint64_t name_size = pd_u16(&in), extra_size = pd_u16(&in);
    return header + HEADER_SIZE + name_size + extra_size;
}

perfdata_error *pd_zip_find(struct pd_pinned_file *file, const char *name, uint64_t offset,
                            struct pd_zip_member *member)
{
    member->size = 0;
    struct directory directory = find_directory(file);
    AUTO_FREE uint8_t *entries = malloc(directory.size + 1);
    TRY_ALLOC(entries);
    if (!pd_pinned_read(file, entries, directory.size, directory.offset))
        return NULL;
    uint64_t best_header = 0, best_size = 0;
    for (struct pd_cursor in = little_endian(entries, directory.size);
         pd_u32(&in) == ENTRY_MAGIC;) {
        pd_take(&in, 6); /* versions and flags */
        uint16_t method = pd_u16(&in);
        pd_take(&in, 12); /* time, checksum and packed size */
        uint64_t size = pd_u32(&in);
        uint16_t name_size = pd_u16(&in), extra_size = pd_u16(&in), comment_size = pd_u16(&in);
        pd_take(&in, 8); /* disk and attributes */
        uint64_t header = pd_u32(&in) + directory.shift;
        const char *own = (const char *)pd_take(&in, name_size);
        pd_take(&in, (uint64_t)extra_size + comment_size);
        if (in.failed || method != STORED ||
            (name ? strlen(name) != name_size || memcmp(name, own, name_size) != 0
                  : header > offset || header < best_header))
            continue;
        best_header = header;
        best_size = size;
        snprintf(member->name, sizeof member->name, "%.*s", name_size, own);
    }
    member->offset = best_size ? contents_after(file, best_header) : 0;
    if (member->offset && member->offset + best_size <= (uint64_t)file->status.st_size &&
        (name || offset - member->offset < best_size))
        member->size = best_size;
    return NULL;
}
