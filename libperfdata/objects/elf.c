#include "objects/elf.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

enum { COMPRESS_ZSTD = 2, LARGEST_RATIO = 1100, HUGE_PAGE = 2 << 20 };

bool pd_elf_open(struct pd_elf *file, const char *path)
{
    *file = (struct pd_elf){0};
    file->fd = pd_open_regular(path, &file->status);
    if (file->fd < 0)
        return false;
    /* A private mapping, because section headers get edited. */
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    GElf_Ehdr header;
    if (file->elf && elf_kind(file->elf) == ELF_K_ELF && gelf_getehdr(file->elf, &header))
        return true;
    elf_end(TAKE(file->elf));
    close(file->fd);
    errno = ENOEXEC;
    return false;
}

void pd_elf_release_descriptor(struct pd_elf *file)
{
    if (!file->elf || file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

void pd_elf_close(struct pd_elf *file)
{
    pd_elf_release_descriptor(file);
    dwarf_end(TAKE(file->dwarf));
    elf_end(TAKE(file->elf));
    VEC_FOREACH (buffer, &file->buffers)
        free(*buffer);
    VEC_FREE(&file->buffers);
}

const char *pd_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names)) {
        *header = (GElf_Shdr){0};
        return "";
    }
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *pd_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr own;
    if (!header)
        header = &own;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (!strcmp(pd_section_name(elf, section, header), name) && header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

static bool is_foreign(Elf *elf)
{
    const char *identity = elf_getident(elf, NULL);
    return identity && (identity[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
}

struct pd_cursor pd_elf_bytes(Elf *elf, uint64_t offset)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return offset < size ? pd_cursor(bytes + offset, size - offset, is_foreign(elf))
                         : pd_cursor(NULL, 0, false);
}

struct pd_cursor pd_section_bytes(Elf *elf, Elf_Scn *section)
{
    bool swap = is_foreign(elf);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? pd_cursor(data->d_buf, data->d_size, swap)
                               : pd_cursor(NULL, 0, swap);
}

struct pd_cursor pd_debug_bytes(Elf *elf, const char *kind)
{
    char name[32], packed_name[32];
    snprintf(name, sizeof name, ".debug_%s", kind);
    snprintf(packed_name, sizeof packed_name, ".zdebug_%s", kind);
    Elf_Scn *section = pd_elf_section(elf, name, NULL);
    return pd_section_bytes(elf, section ? section : pd_elf_section(elf, packed_name, NULL));
}

struct pd_build_id pd_elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return pd_build_id(bytes, MAX(size, 0));
}

bool pd_elf_has_dwarf(Elf *elf)
{
    return pd_elf_section(elf, ".debug_info", NULL) || pd_elf_section(elf, ".zdebug_info", NULL);
}

static bool is_wanted(const char *name, enum pd_dwarf_use use)
{
    static const char *const for_names[] = {"info",   "abbrev",   "str",  "str_offsets", "line_str",
                                            "ranges", "rnglists", "addr", "line"};
    const char *kind = strchr(name, '_') + 1;
    for (size_t i = 0; i < COUNT_OF(for_names) && use == PD_DWARF_NAMES; i++)
        if (!strcmp(kind, for_names[i]))
            return true;
    return use == PD_DWARF_FRAMES && !strcmp(kind, "frame");
}

/* Faulting small pages in one by one takes a good part of the time that unpacking does. */
static void *allocate_section(size_t size)
{
    if (size < HUGE_PAGE)
        return malloc(size);
    void *memory = aligned_alloc(HUGE_PAGE, roundup(size, HUGE_PAGE));
    if (memory)
        madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

/* libdeflate is several times faster than the zlib that libelf would use, and older libelf does not
 * know zstd. Returns whether the section's data is now plain. */
static perfdata_error *unpack(struct pd_elf *file, Elf_Scn *section, bool *unpacked)
{
    GElf_Chdr packing;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    *unpacked = false;
    if (!data || !gelf_getchdr(section, &packing) || !packing.ch_size ||
        packing.ch_size / LARGEST_RATIO > data->d_size)
        return NULL;
    const char *from = (const char *)data->d_buf + skipped;
    TRY(VEC_EXTEND(&file->buffers, file->buffers.count + 1));
    void *to = *VEC_LAST(&file->buffers) = allocate_section(packing.ch_size);
    TRY_ALLOC(to);
    if (packing.ch_type == COMPRESS_ZSTD) {
        *unpacked =
            ZSTD_decompress(to, packing.ch_size, from, data->d_size - skipped) == packing.ch_size;
    } else {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        TRY_ALLOC(inflater);
        *unpacked = !libdeflate_zlib_decompress(inflater, from, data->d_size - skipped, to,
                                                packing.ch_size, NULL);
        libdeflate_free_decompressor(inflater);
    }
    if (*unpacked)
        *data = (Elf_Data){to, ELF_T_BYTE, EV_CURRENT, packing.ch_size, 0, 1};
    return NULL;
}

perfdata_error *pd_elf_begin_dwarf(struct pd_elf *file, enum pd_dwarf_use use)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = pd_section_name(file->elf, section, &header);
        bool is_dwarf = pd_starts_with(name, ".debug_") || pd_starts_with(name, ".zdebug_");
        if (!is_dwarf && strcmp(name, ".gnu_debugaltlink") != 0)
            continue;
        bool usable = is_dwarf && is_wanted(name, use);
        if (usable && header.sh_flags & SHF_COMPRESSED)
            TRY(unpack(file, section, &usable));
        header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
        if (!usable)
            header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return NULL;
}
