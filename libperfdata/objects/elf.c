#include "objects/elf.h"

#include "base/compress.h"
#include "objects/zip.h"

#include <stdio.h>

enum { LARGEST_IN_MEMORY = 1 << 30 };

/* libelf does not tell a lack of memory from damage, but malloc() does. */
static void note_shortage(struct pd_elf *file)
{
    if (errno == ENOMEM)
        file->file.failure = ENOMEM;
}

struct pd_build_id pd_build_id_in_notes(struct pd_cursor notes, size_t alignment)
{
    enum { HEADER_SIZE = 12 };
    while (pd_left(&notes)) {
        uint64_t name_size = pd_u32(&notes), size = pd_u32(&notes), type = pd_u32(&notes);
        const uint8_t *name =
            pd_take(&notes, roundup(HEADER_SIZE + name_size, alignment) - HEADER_SIZE);
        const uint8_t *body = pd_take(&notes, size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return pd_build_id(body, size);
        pd_take(&notes, -size % alignment);
    }
    return (struct pd_build_id){0};
}

static void search_notes(struct pd_elf *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
    uint8_t notes[1 << 16];
    size = MIN(size, sizeof notes);
    if (!file->build_id.size && pd_elf_read(file, notes, size, offset))
        file->build_id =
            pd_build_id_in_notes(pd_cursor(notes, size, file->swap), alignment == 8 ? 8 : 4);
}

/* A debug file's segments have lost their offsets, so those count only where there are no sections.
 */
static void find_build_id(struct pd_elf *file)
{
    GElf_Phdr segment;
    GElf_Shdr header;
    SECTIONS_FOREACH (section, file)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            search_notes(file, header.sh_offset, header.sh_size, header.sh_addralign);
    for (int i = 0;
         !elf_getscn(file->elf, 1) && i < UINT16_MAX && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            search_notes(file, segment.p_offset, segment.p_filesz, segment.p_align);
}

/* Has libelf read all the headers, which everything else takes for granted. */
static perfdata_error *begin(struct pd_elf *file)
{
    errno = 0;
    file->elf = file->memory ? elf_memory((char *)file->memory, file->size)
                             : elf_begin(file->file.fd, ELF_C_READ, NULL);
    if (file->elf && elf_kind(file->elf) == ELF_K_ELF && gelf_getehdr(file->elf, &file->header)) {
        file->swap = (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
        GElf_Phdr segment;
        GElf_Shdr section;
        gelf_getphdr(file->elf, 0, &segment);
        pd_section_name(file, elf_getscn(file->elf, 1), &section);
        find_build_id(file);
    } else if (!file->file.failure) {
        file->file.failure = ENOEXEC;
    }
    note_shortage(file);
    if (file->file.failure)
        pd_elf_close(file);
    return pd_shortage(file->file.failure);
}

static perfdata_error *read_to_memory(struct pd_elf *file, uint64_t offset, uint64_t size)
{
    if (!size || size > LARGEST_IN_MEMORY) {
        file->file.failure = size ? EFBIG : ENOEXEC;
        return NULL;
    }
    TRY_ALLOC(file->memory = malloc(size));
    file->size = size;
    pd_pinned_read(&file->file, file->memory, size, offset);
    return NULL;
}

const char *pd_compression_suffix(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (!strcmp(dot, ".xz") || !strcmp(dot, ".gz") || !strcmp(dot, ".zst")) ? dot : NULL;
}

/* Distributions compress kernel modules. */
static perfdata_error *unpack(struct pd_elf *file)
{
    TRY(read_to_memory(file, 0, file->size));
    if (file->file.failure)
        return NULL;
    AUTO_FREE uint8_t *packed = TAKE(file->memory);
    size_t size = 0;
    TRY(pd_unpack_bytes(pd_cursor(packed, file->size, false), LARGEST_IN_MEMORY, &file->memory,
                        &size));
    file->size = size;
    if (!file->memory)
        file->file.failure = ENOEXEC;
    return NULL;
}

static perfdata_error *take_member(struct pd_elf *file, const char *name)
{
    struct pd_zip_member member;
    TRY(pd_zip_find(&file->file, name, 0, &member));
    return file->file.failure ? NULL : read_to_memory(file, member.offset, member.size);
}

static perfdata_error *open_contents(struct pd_elf *file, const char *path)
{
    const char *member = strstr(path, "!/");
    if (member && access(path, F_OK)) {
        AUTO_FREE char *zip = strndup(path, member - path);
        TRY_ALLOC(zip);
        return pd_pinned_open(&file->file, zip) ? take_member(file, member + 2) : NULL;
    }
    if (!pd_pinned_open(&file->file, path))
        return NULL;
    file->size = file->file.status.st_size;
    return pd_compression_suffix(path) ? unpack(file) : NULL;
}

perfdata_error *pd_elf_open(struct pd_elf *file, const char *path)
{
    *file = (struct pd_elf){0};
    perfdata_error *error = open_contents(file, path);
    if (!error && !file->file.failure)
        return begin(file);
    pd_elf_close(file);
    return error ? error : pd_shortage(file->file.failure);
}

perfdata_error *pd_elf_adopt(struct pd_elf *file, uint8_t *image, size_t size)
{
    *file = (struct pd_elf){.size = size};
    file->memory = image;
    return begin(file);
}

perfdata_error *pd_elf_release_fd(struct pd_elf *file)
{
    if (file->elf && !file->memory)
        elf_cntl(file->elf, ELF_C_FDDONE);
    pd_pinned_release_fd(&file->file);
    return pd_shortage(file->file.failure);
}

void pd_elf_close(struct pd_elf *file)
{
    elf_end(TAKE(file->elf));
    free(TAKE(file->memory));
    pd_pinned_close(&file->file);
}

bool pd_elf_read(struct pd_elf *file, void *to, size_t size, uint64_t offset)
{
    if (!file->elf || offset > file->size || size > file->size - offset)
        return false;
    if (file->memory)
        memcpy(to, file->memory + offset, size);
    return file->memory || pd_pinned_read(&file->file, to, size, offset);
}

const char *pd_section_name(const struct pd_elf *file, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (!gelf_getshdr(section, header) || elf_getshdrstrndx(file->elf, &names)) {
        *header = (GElf_Shdr){0};
        return "";
    }
    const char *name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *pd_elf_section(const struct pd_elf *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr own;
    if (!header)
        header = &own;
    SECTIONS_FOREACH (section, file)
        if (!strcmp(pd_section_name(file, section, header), name) && header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

Elf_Scn *pd_debug_section(const struct pd_elf *file, const char *kind)
{
    char name[32], packed_name[32];
    snprintf(name, sizeof name, ".debug_%s", kind);
    snprintf(packed_name, sizeof packed_name, ".zdebug_%s", kind);
    /* In a .dwo file each type can have a section of its own, and the code's comes last. */
    Elf_Scn *last = NULL;
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        const char *own = pd_section_name(file, section, &header);
        if ((!strcmp(own, name) || !strcmp(own, packed_name)) && header.sh_type != SHT_NOBITS)
            last = section;
    }
    return last;
}

Elf_Data *pd_section_data(struct pd_elf *file, Elf_Scn *section)
{
    errno = 0;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data)
        note_shortage(file);
    return data;
}

struct pd_cursor pd_section_bytes(struct pd_elf *file, Elf_Scn *section)
{
    const Elf_Data *data = pd_section_data(file, section);
    return data && data->d_buf ? pd_cursor(data->d_buf, data->d_size, file->swap)
                               : pd_cursor(NULL, 0, file->swap);
}

bool pd_elf_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data && data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}
