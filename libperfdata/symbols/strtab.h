/* The names of an ELF symbol table. Those of a large program take tens of megabytes, of which a
 * profile needs a few percent, so they are read one by one until that stops paying. */
#ifndef PD_SYMBOLS_STRTAB_H
#define PD_SYMBOLS_STRTAB_H

#include "base/arena.h"
#include "objects/elf.h"

/* All zero has no names. */
struct pd_strtab {
    struct pd_elf *file;
    uint64_t offset, size;
    const char *whole; /* NULL until all is read */
    size_t reads;
    bool sought_ada, has_ada;
    struct pd_arena copies;
};

/* In the file's first phase. The file must not move while this is in use. */
void pd_strtab_open(struct pd_strtab *strtab, struct pd_elf *file, Elf_Scn *section);
void pd_strtab_free(struct pd_strtab *strtab);

/* It lasts as long as the table. It is empty if it cannot be read, and the file may say why. */
const char *pd_strtab_name(struct pd_strtab *strtab, uint64_t offset);

/* Whether any name is of Ada's run-time library. The first call reads them all. */
bool pd_strtab_has_ada(struct pd_strtab *strtab);

#endif
