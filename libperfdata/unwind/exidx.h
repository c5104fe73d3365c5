/* 32-bit Arm's own unwind table, .ARM.exidx, and the longer entries in .ARM.extab.
 *
 * It is made for exceptions, so it describes a function only as it is at its calls. For any other
 * place, arm_code.h reads on from there. */
#pragma once

#include "objects/section.h"
#include "unwind/rules.h"

/* All zero has no entries. */
struct pd_exidx {
    struct pd_section index, extab;
    uint64_t address, extab_address;
};

/* The file is in its first phase, and must outlive the table. */
perfdata_error *pd_exidx_open(struct pd_exidx *table, struct pd_elf *file);

/* Returns false where the table has none. `offset` is that of `address` in the file. */
bool pd_exidx_rules(struct pd_exidx *table, uint64_t address, uint64_t offset,
                    struct pd_rules *rules);

void pd_exidx_free(struct pd_exidx *table);
