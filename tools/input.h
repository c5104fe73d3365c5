/* The INPUT of a command: a database, or a recording that is imported on the way. */
#pragma once

#include "cli.h"

/* The flags that say how to unwind and where symbols are: a child parser whose input is a zeroed
 * struct perfdata_import_options. Its keys are 0x1000 to 0x10ff. */
extern const struct argp import_flags;

/* The same with --no-infer, which other commands have among their filters. */
extern const struct argp unfiltered_import_flags;

/* The part of those that says where symbols are, with the same input. */
extern const struct argp symbol_flags;

/* The flags that say what a database keeps besides names, with the same input. */
extern const struct argp content_flags;

/* The values of --unwind, by enum perfdata_unwind. */
extern const char *const unwind_names[];

#define DEFAULT_DATABASE "perf.db"

/* Imports with a progress bar on a terminal, and stops cleanly on a signal. A NULL `path` makes a
 * temporary database. */
perfdata_db *import_recordings(const char *const *recordings, size_t count, const char *path,
                               const struct perfdata_import_options *options);

/* The handle says when it waits for a lock. The path must last. */
perfdata_db *open_database(const char *path);

/* NULL means perf.data, or perf.db if only that exists. */
const char *input_or_default(const char *input);

/* Opens a database, or imports a recording into a temporary one. The input may be NULL. */
perfdata_db *open_input(const char *input, const struct perfdata_import_options *options);

/* The same for a question. If its keys, or those in `by`, ask for members, they are named first,
 * and a database keeps them. */
perfdata_db *open_input_for(const char *input, const struct perfdata_import_options *options,
                            const struct perfdata_filter *filter, const char *by);

/* Names a database's frames again, with a progress bar, as `perfdata symbolize` does. */
struct perfdata_symbolize_result symbolize_database(const char *path,
                                                    struct perfdata_import_options search,
                                                    const char *recording, const char *const *tags);
