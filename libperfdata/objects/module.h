/* Kernel modules, which are object files that the kernel lays out and relocates as it loads them.
 */
#pragma once

#include "objects/elf.h"

/* Where a module's code starts in its relocated debug information. Address 0 would mark it as
 * discarded. */
enum { PD_MODULE_BASE = 0x1000 };

/* The place of a section that is not part of a loaded module's code. */
#define PD_NOT_LOADED UINT64_MAX

/* Sets `*offsets` to each section's offset from the start of the module's code, by its index. The
 * caller frees the array. */
perfdata_error *pd_module_layout(const struct pd_elf *file, uint64_t **offsets, size_t *count);

/* Applies the relocations of a section of debug information to its `bytes`, in the file's first
 * phase. Sets `*understood` to false if they are those of a processor that is not known here. */
perfdata_error *pd_module_relocate(struct pd_elf *file, Elf_Scn *section, uint8_t *bytes,
                                   size_t size, bool *understood);
