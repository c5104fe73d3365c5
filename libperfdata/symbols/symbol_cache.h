/* Keeps the symbols and debug information that one recording needed, for the next recording.
 *
 * Runs of one build use the same files, and reading those is most of the work of importing a short
 * run. Each recording still searches for its files and holds them against its own evidence. Only if
 * it finds the very files that are in the cache, unchanged, does it take what was read of them.
 * Any thread may call these functions, and a NULL cache keeps nothing. */
#pragma once

#include "symbols/native.h"

struct pd_symbol_cache;

perfdata_error *pd_symbol_cache_create(struct pd_symbol_cache **cache);
void pd_symbol_cache_free(struct pd_symbol_cache *cache);

/* To be called after each recording. Drops what the last few have not used. */
void pd_symbol_cache_tidy(struct pd_symbol_cache *cache);

/* Searches for a binary's files and reads their symbols, or takes them from the cache. The binary
 * says what was found. `*native` is set even on failure, and goes back with
 * pd_symbol_cache_return(). */
perfdata_error *pd_symbol_cache_borrow(struct pd_symbol_cache *cache, struct pd_binary *binary,
                                       struct pd_native **native);
void pd_symbol_cache_return(struct pd_symbol_cache *cache, struct pd_native *native);

/* As pd_read_all(), for a list of the kernel's symbols, which the kernel is slow to write. */
perfdata_error *pd_symbol_cache_read_list(struct pd_symbol_cache *cache, int fd, const char *path,
                                          char **text, size_t *size);
