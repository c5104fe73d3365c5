/* The addresses of the code that an entry describes. */
#ifndef PD_DWARF_CODE_RANGES_H
#define PD_DWARF_CODE_RANGES_H

#include "dwarf/entry.h"

/* Adds each of the entry's ranges with `value`, but not those of code that the linker discarded. */
perfdata_error *pd_add_code_ranges(pd_ranges *ranges, const struct pd_entry *entry, uint64_t value);

#endif
