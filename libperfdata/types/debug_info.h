/* A binary's debug information, opened with libdw. That reads all of it into memory, so it is done
 * only for what our own reader does not know, and only when that is wanted. */
#pragma once

#include "objects/finder.h"

#include <elfutils/libdw.h>

struct pd_debug_info {
    struct pd_elf own, separate, supplement;
    const char *path; /* of the file that has it */
    Dwarf *dwarf, *shared;
    Dwarf_CFI *eh_frame; /* may be NULL */
};

/* Opens it and calls `use`, unless the binary has none, or is of another processor than x86-64 and
 * arm64. If libdw runs out of memory, `use` does not return, so the context must own all that it
 * allocates. The caller frees `info`, which starts as zero, even on failure. */
perfdata_error *pd_with_debug_info(struct pd_debug_info *info, struct pd_binary *binary,
                                   perfdata_error *(*use)(void *context), void *context);
void pd_debug_info_free(struct pd_debug_info *info);

/* With libdw's last reason. */
perfdata_error *pd_unreadable_types(const char *path);

/* Drops an error that only says that debug information cannot be read. Accepts NULL. */
perfdata_error *pd_unless_unreadable(perfdata_error *error);
