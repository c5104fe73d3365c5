/* Source lines and inline chains from DWARF. Only the units and functions that are asked about get
 * indexed, so the time follows what was sampled and not the size of the file. */
#ifndef PD_SYMBOLS_DWARF_H
#define PD_SYMBOLS_DWARF_H

#include "objects/finder.h"
#include "symbols/place.h"

struct pd_dwarf;

/* Takes over `debug`, an open file of `binary`. */
perfdata_error *pd_dwarf_open(struct pd_binary *binary, struct pd_elf *debug,
                              struct pd_dwarf **dwarf);
void pd_dwarf_free(struct pd_dwarf *dwarf);

/* Appends the chain at `address`, innermost first, with mangled names that live as long as `dwarf`.
 * Appends nothing where there is no debug information. */
perfdata_error *pd_dwarf_places(struct pd_dwarf *dwarf, uint64_t address, pd_places *places);

/* What was wanted and could not be read, or NULL. Sets `*remedy` with it. */
const char *pd_dwarf_shortfall(const struct pd_dwarf *dwarf, const char **remedy);

#endif
