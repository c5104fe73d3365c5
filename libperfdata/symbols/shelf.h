/* Keeps the symbols and debug information that one recording needed, for the next recording.
 *
 * Runs of one build use the same files, and reading those is most of the work of importing a short
 * run. Each recording still searches for its files and holds them against its own evidence. Only if
 * it finds the very files that are on the shelf, unchanged, does it take what was read of them.
 * Any thread may call these functions, and a NULL shelf keeps nothing. */
#ifndef PD_SYMBOLS_SHELF_H
#define PD_SYMBOLS_SHELF_H

#include "symbols/native.h"

struct pd_shelf;

perfdata_error *pd_shelf_create(struct pd_shelf **shelf);
void pd_shelf_free(struct pd_shelf *shelf);

/* To be called after each recording. Drops what the last few have not used. */
void pd_shelf_tidy(struct pd_shelf *shelf);

/* Searches for a binary's files and reads their symbols, or takes them from the shelf. The binary
 * says what was found. `*native` is set even on failure, and goes back with pd_shelf_return(). */
perfdata_error *pd_shelf_borrow(struct pd_shelf *shelf, struct pd_binary *binary,
                                struct pd_native **native);
void pd_shelf_return(struct pd_shelf *shelf, struct pd_native *native);

/* As pd_read_all(), for a list of the kernel's symbols, which the kernel is slow to write. */
perfdata_error *pd_shelf_read_list(struct pd_shelf *shelf, int fd, const char *path, char **text,
                                   size_t *size);

#endif
