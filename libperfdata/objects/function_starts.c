/* Every linker writes .eh_frame_hdr in one way: a version and three encodings, the address of
 * .eh_frame, a count, and for each function its start and its entry, all in 32 bits. The starts are
 * sorted, and count from the section's own address. */
#include "objects/function_starts.h"

enum { HEADER_SIZE = 12, ENTRY_SIZE = 8 };

perfdata_error *pd_function_starts_open(struct pd_function_starts *starts, struct pd_elf *file)
{
    GElf_Shdr header = {0};
    Elf_Scn *section = pd_elf_section(file, ".eh_frame_hdr", &header);
    starts->address = header.sh_addr;
    return pd_section_open(&starts->index, file, section);
}

static uint64_t start_of(struct pd_function_starts *starts, uint64_t number)
{
    struct pd_cursor entry = pd_section_at(&starts->index, HEADER_SIZE + number * ENTRY_SIZE, 4);
    return starts->address + (uint64_t)(int64_t)pd_i32(&entry);
}

/* The last function ends where its entry says, after the entry's length, its parent and its start.
 */
static uint64_t size_of(struct pd_function_starts *starts, uint64_t number)
{
    struct pd_section *index = &starts->index;
    struct pd_cursor entry = pd_section_at(index, HEADER_SIZE + number * ENTRY_SIZE + 4, 4);
    uint8_t size[4];
    return pd_elf_read(index->file, size, sizeof size,
                       index->offset + (uint64_t)(int64_t)pd_i32(&entry) + 12)
               ? pd_load(size, sizeof size, index->file->swap)
               : 0;
}

bool pd_function_around(struct pd_function_starts *starts, uint64_t address, uint64_t *start,
                        uint64_t *end)
{
    if (starts->index.size < HEADER_SIZE)
        return false;
    struct pd_cursor header = pd_section_at(&starts->index, 0, HEADER_SIZE);
    const uint8_t *encodings = pd_take(&header, 8);
    uint64_t count = pd_u32(&header), low = 0;
    if (header.failed || memcmp(encodings, "\x01\x1b\x03\x3b", 4) != 0 ||
        count > (starts->index.size - HEADER_SIZE) / ENTRY_SIZE)
        return false;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(starts, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    *start = start_of(starts, low - 1);
    *end = low < count ? start_of(starts, low) : *start + size_of(starts, low - 1);
    return *start <= address && address < *end;
}

void pd_function_starts_free(struct pd_function_starts *starts)
{
    pd_section_free(&starts->index);
}
