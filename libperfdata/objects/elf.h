/* ELF files, through libelf. A handle belongs to one thread at a time.
 *
 * A handle has two phases. After opening, libelf reads whatever is asked of it. pd_elf_release_fd()
 * ends that, and says whether all of it came from one unchanged file. From then on libelf serves
 * only what it already has, and pd_elf_read() does the rest.
 *
 * Failures while reading are kept in `file.failure`, so that a decoder can treat missing bytes as
 * damage and its caller can tell afterwards what really happened. */
#pragma once

#include "format/header.h"
#include "objects/pinned_file.h"

#include <gelf.h>

/* All zero is a file that is not open. */
struct pd_elf {
    Elf *elf;
    GElf_Ehdr header;
    struct pd_build_id build_id;
    bool swap;
    struct pd_pinned_file file;
    uint8_t *memory; /* all of it, if it was unpacked or taken out of another file */
    uint64_t size;
};

/* Opens an ELF file, a compressed one, or one in a zip, which `path` names as ZIP!/MEMBER. If there
 * is none, `elf` stays NULL and `file.failure` says why. Only a shortage is an error. */
perfdata_error *pd_elf_open(struct pd_elf *file, const char *path);

/* The first build id among ELF notes that are padded to `alignment`, or one of no size. */
struct pd_build_id pd_build_id_in_notes(struct pd_cursor notes, size_t alignment);

/* The end of the name of a compressed file, such as ".xz", or NULL. */
const char *pd_compression_suffix(const char *path);

/* Opens an image that malloc() gave, which is taken over. */
perfdata_error *pd_elf_adopt(struct pd_elf *file, uint8_t *image, size_t size);

/* Gives up the descriptor. It is an error if memory or descriptors ran short in any read so far. */
perfdata_error *pd_elf_release_fd(struct pd_elf *file);
void pd_elf_close(struct pd_elf *file);

/* Returns false if the file does not have those bytes, or has changed. */
bool pd_elf_read(struct pd_elf *file, void *to, size_t size, uint64_t offset);

/* The section's name, or "" if it is damaged. Fills in `header`. */
const char *pd_section_name(const struct pd_elf *file, Elf_Scn *section, GElf_Shdr *header);

/* NULL unless the file is open and has a section of that name with contents. `header` may be NULL.
 */
Elf_Scn *pd_elf_section(const struct pd_elf *file, const char *name, GElf_Shdr *header);

/* The same for .debug_KIND or .zdebug_KIND. */
Elf_Scn *pd_debug_section(const struct pd_elf *file, const char *kind);

/* A whole section, in the first phase. A section that is NULL or unreadable has no data and no
 * bytes. */
Elf_Data *pd_section_data(struct pd_elf *file, Elf_Scn *section);
struct pd_cursor pd_section_bytes(struct pd_elf *file, Elf_Scn *section);

/* Reads an entry of a REL or RELA section. Returns false past the last. */
bool pd_elf_relocation(Elf_Data *data, int index, GElf_Rela *relocation);

static inline size_t pd_elf_word_size(const struct pd_elf *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static inline bool pd_elf_has_dwarf(const struct pd_elf *file)
{
    return pd_debug_section(file, "info");
}

#define SECTIONS_FOREACH(section, file)                                                            \
    for (Elf_Scn *section = NULL; (section = elf_nextscn((file)->elf, section));)

/* Fills in `segment`, a GElf_Phdr, with each one that is loaded. */
#define LOADS_FOREACH(segment, file)                                                               \
    for (int i = 0; i < UINT16_MAX && gelf_getphdr((file)->elf, i, &(segment)); i++)               \
        if ((segment).p_type == PT_LOAD)
