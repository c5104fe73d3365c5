#include "objects/segments.h"

enum { SMALLEST_PAGE = 1 << 12, LARGEST_PAGE = 1 << 16 };

bool pd_is_debug_file(const struct pd_elf *file)
{
    bool any = false;
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        if (header.sh_type != SHT_NOBITS)
            return false;
        any = true;
    }
    return any;
}

/* A debug file's segments have lost their offsets. Linkers put each at the first place after the
 * one before it that agrees with its address in the low bits. */
static perfdata_error *lay_out(pd_segments *segments, const struct pd_elf *file)
{
    uint64_t end = 0;
    GElf_Phdr segment;
    LOADS_FOREACH (segment, file) {
        uint64_t offset = end + (segment.p_vaddr - end) % MAX(segment.p_align, 1);
        end = offset + segment.p_memsz;
        if (segment.p_flags & PF_X)
            TRY(VEC_PUSH(segments, (struct pd_segment){offset, segment.p_memsz, segment.p_vaddr}));
    }
    return NULL;
}

/* Whether the mapping is as long as the segment's pages, the first of which is at `*address`. */
static bool fills(const struct pd_segment *segment, const struct pd_mmap *mmap, uint64_t *address)
{
    for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page <<= 2) {
        *address = segment->address & -page;
        if (roundup(segment->address + segment->size, page) - *address == mmap->length)
            return true;
    }
    return false;
}

/* A mapping can be a part of its segment. The loader's first one covers the whole file. */
static bool starts_in(const struct pd_segment *segment, const struct pd_mmap *mmap)
{
    return mmap->pgoff < segment->offset + segment->size &&
           mmap->pgoff + mmap->length > segment->offset &&
           (mmap->pgoff ? mmap->pgoff + mmap->length <=
                              roundup(segment->offset + segment->size, LARGEST_PAGE)
                        : segment->offset < LARGEST_PAGE);
}

/* Holds the layout against the mapping, which has the last word: tools that rewrite a file move its
 * segments. */
static perfdata_error *place_debug_segments(pd_segments *segments, const struct pd_elf *file,
                                            const struct pd_mmap *mmap)
{
    TRY(lay_out(segments, file));
    struct pd_segment seen = {mmap->pgoff, mmap->length, mmap->start};
    size_t candidates = file->header.e_type == ET_EXEC;
    bool plausible = false;
    VEC_FOREACH (segment, segments) {
        uint64_t address = mmap->start;
        if (file->header.e_type == ET_EXEC || fills(segment, mmap, &address)) {
            if (address - mmap->pgoff == segment->address - segment->offset)
                return NULL;
            seen.address = address;
            candidates += file->header.e_type != ET_EXEC;
        }
        plausible |= starts_in(segment, mmap);
    }
    if (candidates == 1 || !plausible)
        segments->count = 0;
    return candidates == 1 ? VEC_PUSH(segments, seen) : NULL;
}

perfdata_error *pd_segments_read(pd_segments *segments, const struct pd_elf *file,
                                 const struct pd_mmap *mmap)
{
    if (pd_is_debug_file(file))
        return place_debug_segments(segments, file, mmap);
    /* `perf inject` used to write files with sections alone. */
    GElf_Shdr text;
    if (!file->header.e_phnum && pd_elf_section(file, ".text", &text))
        return VEC_PUSH(segments, (struct pd_segment){text.sh_offset, text.sh_size, text.sh_addr});
    /* A program can make any of its segments executable, but those that are come first. */
    GElf_Phdr segment;
    for (int code = 1; code >= 0; code--)
        LOADS_FOREACH (segment, file)
            if ((segment.p_flags & PF_X) == (unsigned)code)
                TRY(VEC_PUSH(segments,
                             (struct pd_segment){segment.p_offset,
                                                 code ? segment.p_memsz : segment.p_filesz,
                                                 segment.p_vaddr}));
    return NULL;
}

/* A loader may map up to the end of the last segment first, or pad a segment up to the next. */
static bool is_boundary(const struct pd_elf *file, uint64_t address, uint64_t page)
{
    GElf_Phdr segment;
    LOADS_FOREACH (segment, file)
        if (address == (segment.p_vaddr & -page) ||
            address == roundup(segment.p_vaddr + segment.p_filesz, page) ||
            address == roundup(segment.p_vaddr + segment.p_memsz, page))
            return true;
    return false;
}

bool pd_segments_fit(const struct pd_elf *file, const struct pd_mmap *mmap)
{
    enum { MOST_SEGMENTS = 256 };
    if (!file->header.e_phnum || file->header.e_phnum > MOST_SEGMENTS || pd_is_debug_file(file))
        return true;
    GElf_Phdr segment;
    LOADS_FOREACH (segment, file) {
        for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page <<= 2) {
            uint64_t start = segment.p_offset & -page;
            if (mmap->pgoff == start &&
                is_boundary(file, (segment.p_vaddr & -page) + mmap->length, page))
                return true;
        }
        if (segment.p_flags & PF_W && mmap->pgoff + mmap->length > segment.p_offset &&
            mmap->pgoff < segment.p_offset + segment.p_filesz &&
            mmap->length < segment.p_filesz + 2 * (uint64_t)LARGEST_PAGE)
            return true;
    }
    return false;
}

perfdata_error *pd_segments_of_file(pd_segments *segments, const struct pd_elf *file)
{
    GElf_Phdr segment;
    if (!file->elf || (file->header.e_type != ET_CORE && pd_is_debug_file(file)))
        return NULL;
    LOADS_FOREACH (segment, file)
        TRY(VEC_PUSH(segments, (struct pd_segment){.offset = segment.p_offset,
                                                   .size = segment.p_filesz,
                                                   .address = segment.p_vaddr}));
    return NULL;
}

void pd_fixed_addresses(const struct pd_elf *file, uint64_t *start, uint64_t *end)
{
    GElf_Phdr segment;
    if (file->header.e_type != ET_EXEC)
        return;
    LOADS_FOREACH (segment, file) {
        *start = *start ?: segment.p_vaddr;
        *end = MAX(*end, segment.p_vaddr + segment.p_memsz);
    }
}
