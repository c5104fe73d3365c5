/* The INPUT of a command: a database, or a recording that is imported on the way. */
#ifndef TOOLS_INPUT_H
#define TOOLS_INPUT_H

#include "cli.h"

/* The flags that say how to unwind and where symbols are: a child parser whose input is a zeroed
 * struct perfdata_import_options. Its keys are 0x1000 to 0x10ff. */
extern const struct argp import_flags;

/* Imports with a progress bar on a terminal, stops cleanly on a signal, and prints the warnings
 * that matter most. A NULL `path` makes a temporary database. Unless it is NULL, `*first_id` is set
 * to the id of the first recording. */
perfdata_db *import_recordings(const char *const *recordings, size_t count, const char *path,
                               const struct perfdata_import_options *options, int64_t *first_id);

/* Opens a database, or imports a recording into a temporary one. NULL means perf.data, or perf.db
 * if only that exists. */
perfdata_db *open_input(const char *input, const struct perfdata_import_options *options);

#endif
