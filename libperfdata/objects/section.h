/* The contents of an ELF section that may be large, read a page at a time as they are asked for.
 *
 * A compressed section is unpacked whole, and one of a kernel module is relocated. Bytes that were
 * handed out never move. */
#pragma once

#include "objects/elf.h"

enum { PD_SECTION_PAGE = 4096 };

/* All zero is empty. */
struct pd_section {
    struct pd_elf *file;
    uint64_t offset, size; /* in the file; unpacked */
    uint8_t *bytes;
    bool *present;      /* for each page; NULL if all are */
    const char *damage; /* why it is empty though the file has it, as in "is cut short" */
};

/* In the file's first phase. `source` may be NULL. The file must not move while this is in use. */
perfdata_error *pd_section_open(struct pd_section *section, struct pd_elf *file, Elf_Scn *source);

/* The same for several, which up to `jobs` threads unpack. */
perfdata_error *pd_sections_open(struct pd_section *sections, struct pd_elf *file,
                                 Elf_Scn *const *sources, size_t count, unsigned jobs);

/* The same for plain bytes of the file. */
perfdata_error *pd_section_open_range(struct pd_section *section, struct pd_elf *file,
                                      uint64_t offset, uint64_t size);

void pd_section_free(struct pd_section *section);

/* Whether a byte of it has been read. */
static inline bool pd_section_has(const struct pd_section *section, uint64_t offset)
{
    return offset < section->size &&
           (!section->present || section->present[offset / PD_SECTION_PAGE]);
}

/* At most `size` bytes at `offset`. The cursor has failed if they cannot be read. */
struct pd_cursor pd_section_at(struct pd_section *section, uint64_t offset, uint64_t size);

/* The text that ends in a NUL at `offset`, or NULL. */
const char *pd_section_text(struct pd_section *section, uint64_t offset);
