/* An object's call frame information, reduced to rules once for each offset that is asked for.
 * Any thread may ask. */
#pragma once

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

/* Sets `*rules` to NULL where there are none. They live as long as `cfi`. Also tells whether
 * the offset is in a file that has any rules. */
perfdata_error *pd_cfi_rules(struct pd_cfi *cfi, uint64_t offset, const struct pd_rules **rules,
                             bool *has_tables);
