/* What the dynamic linker reads of a 64-bit file: the functions that it exports, and what it puts
 * in the slots of the global offset table. Each part is read when it is first asked for. */
#pragma once

#include "objects/section.h"
#include "objects/segments.h"

struct pd_relocated_slot {
    uint64_t address, info, addend;
};

/* All zero is empty. */
struct pd_linkage {
    struct pd_elf *file;
    pd_segments segments;
    struct pd_section symbols, names, hashes;
    VEC(GElf_Shdr) stubs, tables, relocations; /* .plt, .got and .rela, and their like */
    bool has_slots;
    VEC(struct pd_relocated_slot) slots;
};

/* A function of the file's own, or one that it imports. All zero is neither. */
struct pd_link {
    uint64_t address;
    bool is_indirect; /* the code at the address chooses the function */
    const char *name; /* of an import; it lasts as long as the linkage */
};

/* In the file's first phase. It must outlive the linkage, and not move. */
perfdata_error *pd_linkage_open(struct pd_linkage *linkage, struct pd_elf *file);
void pd_linkage_free(struct pd_linkage *linkage);

/* The section of stubs at an address, or NULL. */
const GElf_Shdr *pd_stubs_at(const struct pd_linkage *linkage, uint64_t address);

/* Memory outside the global offset table is the program's to change, and leads to nothing. */
perfdata_error *pd_slot_link(struct pd_linkage *linkage, uint64_t slot, struct pd_link *link);

/* Returns whether the file exports the name. The link is empty if its versions differ. */
bool pd_find_export(struct pd_linkage *linkage, const char *name, struct pd_link *link);
