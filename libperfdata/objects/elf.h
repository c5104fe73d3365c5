/* ELF files, through libelf and libdw. A handle belongs to one thread at a time. */
#ifndef PD_OBJECTS_ELF_H
#define PD_OBJECTS_ELF_H

#include "format/header.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

/* All zero is a file that is not open. */
struct pd_elf {
    Elf *elf;
    Dwarf *dwarf;
    int fd; /* -1 once it has been given up */
    struct stat status;
    VEC(void *) buffers; /* unpacked sections */
};

/* Returns false, with errno set, if `path` is no regular ELF file. */
bool pd_elf_open(struct pd_elf *file, const char *path);

/* Closes the descriptor, of which there are few, and keeps the mapping. */
void pd_elf_release_descriptor(struct pd_elf *file);
void pd_elf_close(struct pd_elf *file);

/* The section's name, or "" if it is damaged. Fills in `header`. */
const char *pd_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* NULL unless the file has a section of that name with contents. `header` may be NULL. */
Elf_Scn *pd_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The bytes of such a section, in the file's byte order; none if it is missing. */
struct pd_cursor pd_section_bytes(Elf *elf, Elf_Scn *section);

/* Those of .debug_KIND or .zdebug_KIND. `elf` may be NULL. */
struct pd_cursor pd_debug_bytes(Elf *elf, const char *kind);

/* The file's bytes from `offset` on. */
struct pd_cursor pd_elf_bytes(Elf *elf, uint64_t offset);

struct pd_build_id pd_elf_build_id(Elf *elf);
bool pd_elf_has_dwarf(Elf *elf);

enum pd_dwarf_use { PD_DWARF_NAMES, PD_DWARF_FRAMES };

/* Sets `dwarf` if the file has the debug information for `use`. Only the sections for that use are
 * unpacked, and libdw is kept from looking for a supplementary file by itself. */
perfdata_error *pd_elf_begin_dwarf(struct pd_elf *file, enum pd_dwarf_use use);

#endif
