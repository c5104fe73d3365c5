#include "objects/section.h"

#include "base/pool.h"
#include "objects/module.h"

#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PAGE = PD_SECTION_PAGE, READ_AT_ONCE = 1 << 16, WORTH_A_THREAD = 1 << 17 };
enum { COMPRESS_ZSTD = 2 };
/* No data packs tighter than this. */
enum { LARGEST_ZLIB_RATIO = 1100, LARGEST_ZSTD_RATIO = 1 << 15 };

static void give_up(struct pd_section *section, const char *damage)
{
    pd_section_free(section);
    section->damage = damage;
}

struct packing {
    uint32_t type;
    uint64_t size;
};

/* A .zdebug section, from before compression was standard, has a header of its own. */
static struct packing read_packing(const struct pd_elf *file, bool standard, struct pd_cursor *in)
{
    if (!standard) {
        const uint8_t *magic = pd_take(in, 4);
        in->swap = !HOST_IS_BIG_ENDIAN;
        return (struct packing){magic && !memcmp(magic, "ZLIB", 4) ? ELFCOMPRESS_ZLIB : 0,
                                pd_u64(in)};
    }
    size_t word = pd_elf_word_size(file);
    struct packing packing = {.type = pd_u32(in)};
    pd_take(in, word - 4);
    packing.size = pd_unsigned(in, word);
    pd_take(in, word); /* alignment */
    return packing;
}

/* libdeflate is several times faster than the zlib that libelf would use, and older libelf does not
 * know zstd. */
static perfdata_error *inflate_into(uint8_t *to, struct packing packing, struct pd_cursor in,
                                    bool *sound)
{
    if (packing.type == COMPRESS_ZSTD) {
        size_t result = ZSTD_decompress(to, packing.size, in.at, pd_left(&in));
        TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
        *sound = result == packing.size;
        return NULL;
    }
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    TRY_ALLOC(inflater);
    *sound = !libdeflate_zlib_decompress(inflater, in.at, pd_left(&in), to, packing.size, NULL);
    libdeflate_free_decompressor(inflater);
    return NULL;
}

static perfdata_error *unpack(struct pd_section *section, bool standard)
{
    AUTO_FREE uint8_t *packed = TAKE(section->bytes);
    struct pd_cursor in = pd_cursor(packed, section->size, section->file->swap);
    struct packing packing = read_packing(section->file, standard, &in);
    if (packing.type != ELFCOMPRESS_ZLIB && packing.type != COMPRESS_ZSTD) {
        give_up(section, "is compressed in a way that is not known here");
        return NULL;
    }
    bool sound = false;
    uint64_t ratio = packing.type == COMPRESS_ZSTD ? LARGEST_ZSTD_RATIO : LARGEST_ZLIB_RATIO;
    if (packing.size / ratio <= pd_left(&in) && packing.size < SIZE_MAX) {
        TRY_ALLOC(section->bytes = malloc(packing.size + 1));
        /* Faulting small pages in one by one takes a good part of the time that unpacking does. */
        pd_prefer_huge_pages(section->bytes, packing.size);
        section->size = packing.size;
        TRY(inflate_into(section->bytes, packing, in, &sound));
    }
    if (!sound)
        give_up(section, "does not unpack");
    return NULL;
}

static perfdata_error *begin(struct pd_section *section, struct pd_elf *file, uint64_t offset,
                             uint64_t size, bool is_wanted_whole)
{
    *section = (struct pd_section){.file = file, .offset = offset, .size = size};
    if (offset > file->size || size > file->size - offset)
        give_up(section, "is cut short");
    if (!section->size)
        return NULL;
    TRY_ALLOC(size < SIZE_MAX && (section->bytes = malloc(size)));
    if (!is_wanted_whole && size > READ_AT_ONCE)
        TRY_ALLOC(section->present = calloc(size / PAGE + 1, sizeof *section->present));
    else if (!pd_elf_read(file, section->bytes, size, offset))
        give_up(section, NULL); /* the file has the reason */
    return NULL;
}

perfdata_error *pd_section_open_range(struct pd_section *section, struct pd_elf *file,
                                      uint64_t offset, uint64_t size)
{
    return begin(section, file, offset, size, false);
}

/* A section that has been read, and what is left to do. */
struct opening {
    struct pd_job job;
    struct pd_serial_queue queue;
    struct pd_section *section;
    bool packed, standard, relocatable;
};

static perfdata_error *run_unpacking(struct pd_job *job, bool skip)
{
    const struct opening *opening = (struct opening *)job;
    return skip ? NULL : unpack(opening->section, opening->standard);
}

static perfdata_error *read_stored(struct opening *opening, struct pd_elf *file, Elf_Scn *source)
{
    GElf_Shdr header;
    const char *name = pd_section_name(file, source, &header);
    opening->standard = header.sh_flags & SHF_COMPRESSED;
    opening->packed = opening->standard || pd_starts_with(name, ".zdebug");
    /* Split DWARF is in object files too, but has no relocations. */
    opening->relocatable = file->header.e_type == ET_REL && !pd_ends_with(name, ".dwo");
    TRY(begin(opening->section, file, header.sh_offset, header.sh_size,
              opening->packed || opening->relocatable));
    opening->packed &= opening->section->size > 0;
    return NULL;
}

static perfdata_error *unpack_all(struct opening *openings, size_t count, unsigned jobs)
{
    unsigned large = 0;
    for (size_t i = 0; i < count; i++)
        large += openings[i].packed && openings[i].section->size >= WORTH_A_THREAD;
    struct pd_pool *pool = NULL;
    TRY(pd_pool_create(MIN(large, jobs) > 1 ? MIN(large, jobs) : 0, SIZE_MAX, &pool));
    perfdata_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        if (openings[i].packed)
            error = pd_pool_submit(pool, &openings[i].queue, &openings[i].job);
    error = pd_first_error(error, pd_pool_wait(pool));
    pd_pool_free(pool);
    return error;
}

perfdata_error *pd_sections_open(struct pd_section *sections, struct pd_elf *file,
                                 Elf_Scn *const *sources, size_t count, unsigned jobs)
{
    AUTO_FREE struct opening *openings = calloc(count, sizeof *openings);
    TRY_ALLOC(openings);
    for (size_t i = 0; i < count; i++) {
        openings[i] = (struct opening){.job.run = run_unpacking, .section = &sections[i]};
        TRY(read_stored(&openings[i], file, sources[i]));
    }
    TRY(unpack_all(openings, count, jobs));
    for (size_t i = 0; i < count; i++) {
        bool understood = true;
        if (openings[i].relocatable && sections[i].size)
            TRY(pd_module_relocate(file, sources[i], sections[i].bytes, sections[i].size,
                                   &understood));
        if (!understood)
            give_up(&sections[i], "has relocations of a processor that is not known here");
    }
    return NULL;
}

perfdata_error *pd_section_open(struct pd_section *section, struct pd_elf *file, Elf_Scn *source)
{
    return pd_sections_open(section, file, &source, 1, 1);
}

void pd_section_free(struct pd_section *section)
{
    free(section->bytes);
    free(section->present);
    *section = (struct pd_section){0};
}

/* Reads each run of missing pages at once. */
static bool fill(struct pd_section *section, size_t page, size_t last_page)
{
    for (; page <= last_page; page++) {
        size_t first = page;
        while (page <= last_page && !section->present[page])
            page++;
        if (page == first)
            continue;
        uint64_t start = (uint64_t)first * PAGE, end = MIN((uint64_t)page * PAGE, section->size);
        if (!pd_elf_read(section->file, section->bytes + start, end - start,
                         section->offset + start))
            return false;
        memset(section->present + first, true, page - first);
    }
    return true;
}

struct pd_cursor pd_section_at(struct pd_section *section, uint64_t offset, uint64_t size)
{
    if (offset < section->size) {
        size = MIN(size, section->size - offset);
        if (!section->present || !size || fill(section, offset / PAGE, (offset + size - 1) / PAGE))
            return pd_cursor(section->bytes + offset, size, section->file->swap);
    }
    struct pd_cursor none = pd_cursor(NULL, 0, false);
    none.failed = true;
    return none;
}

const char *pd_section_text(struct pd_section *section, uint64_t offset)
{
    for (uint64_t at = offset;; at += PAGE - at % PAGE) {
        struct pd_cursor page = pd_section_at(section, at, PAGE - at % PAGE);
        if (page.failed)
            return NULL;
        if (memchr(page.at, '\0', pd_left(&page)))
            return (const char *)section->bytes + offset;
    }
}
