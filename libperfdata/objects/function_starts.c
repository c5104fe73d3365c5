/* Every linker writes .eh_frame_hdr in one way: a version and three encodings, the address of
 * .eh_frame, a count, and for each function its start and its entry, all in 32 bits. The starts are
 * sorted, and count from the section's own address. A linker that cannot read an entry leaves out
 * all from the count on. */
#include "objects/function_starts.h"

enum { HEADER_SIZE = 12, ENTRY_SIZE = 8, READ_AT_ONCE = 1 << 15 };

/* A file that has lost its section headers has a segment for it. */
static perfdata_error *open_index(struct pd_function_starts *starts, struct pd_elf *file)
{
    GElf_Shdr header = {0};
    GElf_Phdr segment;
    Elf_Scn *section = pd_elf_section(file, ".eh_frame_hdr", &header);
    for (int i = 0;
         !elf_getscn(file->elf, 1) && i < UINT16_MAX && gelf_getphdr(file->elf, i, &segment); i++) {
        starts->address = segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME)
            return pd_section_open_range(&starts->index, file, segment.p_offset, segment.p_filesz);
    }
    starts->address = header.sh_addr;
    return pd_section_open(&starts->index, file, section);
}

perfdata_error *pd_function_starts_open(struct pd_function_starts *starts, struct pd_elf *file)
{
    TRY(open_index(starts, file));
    struct pd_cursor header = pd_section_at(&starts->index, 0, HEADER_SIZE);
    const uint8_t *encodings = pd_take(&header, 4);
    int64_t distance = pd_i32(&header);
    if (!header.failed && !memcmp(encodings, "\x01\x1b", 2))
        starts->table_address = starts->address + 4 + distance;
    uint64_t count = pd_u32(&header);
    if (!header.failed && !memcmp(encodings, "\x01\x1b\x03\x3b", 4) &&
        count <= (starts->index.size - HEADER_SIZE) / ENTRY_SIZE)
        starts->count = count;
    return NULL;
}

/* Word 0 is a function's start, and word 1 its entry. */
static uint64_t word_of(struct pd_function_starts *starts, uint64_t number, uint64_t word)
{
    uint64_t offset = HEADER_SIZE + number * ENTRY_SIZE + 4 * word;
    if (!pd_section_has(&starts->index, offset))
        pd_section_at(&starts->index, offset - offset % READ_AT_ONCE, READ_AT_ONCE);
    struct pd_cursor entry = pd_section_at(&starts->index, offset, 4);
    return starts->address + (uint64_t)(int64_t)pd_i32(&entry);
}

/* The last function ends where its entry says, after the entry's length, its parent and its start.
 */
static uint64_t size_of(struct pd_function_starts *starts, uint64_t number)
{
    struct pd_section *index = &starts->index;
    uint8_t size[4];
    return pd_elf_read(index->file, size, sizeof size,
                       index->offset + word_of(starts, number, 1) - starts->address + 12)
               ? pd_load(size, sizeof size, index->file->swap)
               : 0;
}

/* How many functions start at `address` or before it. */
static uint64_t count_up_to(struct pd_function_starts *starts, uint64_t address)
{
    uint64_t low = 0;
    for (uint64_t high = starts->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (word_of(starts, middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool pd_function_around(struct pd_function_starts *starts, uint64_t address, uint64_t *start,
                        uint64_t *end)
{
    uint64_t count = count_up_to(starts, address);
    if (!count)
        return false;
    *start = word_of(starts, count - 1, 0);
    *end = count < starts->count ? word_of(starts, count, 0) : *start + size_of(starts, count - 1);
    return *start <= address && address < *end;
}

uint64_t pd_function_entry(struct pd_function_starts *starts, uint64_t address)
{
    uint64_t count = count_up_to(starts, address);
    return count ? word_of(starts, count - 1, 1) : 0;
}

void pd_function_starts_free(struct pd_function_starts *starts)
{
    pd_section_free(&starts->index);
    starts->count = 0;
}
