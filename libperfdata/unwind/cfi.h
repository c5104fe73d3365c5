/* An object's call frame information, reduced to rules once for each offset that is asked for.
 * Any thread may ask. */
#pragma once

#include "base/sort.h"
#include "objects/finder.h"
#include "unwind/rules.h"

struct pd_cfi;

/* The file is opened when it is first needed. */
perfdata_error *pd_cfi_create(struct pd_binary *binary, const struct pd_arch *arch,
                              struct pd_cfi **cfi);
/* For code without a file: takes an .eh_frame that outlives it, and counts as lying at `address`.
 * Offsets are then addresses in the same space. */
perfdata_error *pd_cfi_open_frames(const struct pd_arch *arch, struct pd_cursor eh_frame,
                                   uint64_t address, struct pd_cfi **cfi);
void pd_cfi_free(struct pd_cfi *cfi);

/* What is known of an offset. */
struct pd_found_rules {
    const struct pd_rules *rules; /* or NULL; they live as long as the cfi */
    uint32_t in_function;         /* in the place of theirs, as many offsets share them */
    bool has_tables;              /* its file has rules, if not for this offset */
};

perfdata_error *pd_cfi_rules(struct pd_cfi *cfi, uint64_t offset, struct pd_found_rules *found);

/* Sets the offsets at which the function around one starts and ends, or both to 0. */
perfdata_error *pd_cfi_function(struct pd_cfi *cfi, uint64_t offset, struct pd_range *range);
