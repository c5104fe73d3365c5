/* Writing a command's results where the user asked for them, each in its own format. A NULL `path`
 * or "-" is standard output. A file appears whole or not at all, and never in place of a recording,
 * a database or an input. */
#pragma once

#include "cli.h"

/* Fails if `path` must not or cannot be replaced. To be called before any long work. */
void check_output(const char *path);

/* Fails if a file of this name could be neither changed nor made. */
void check_writable(const char *path);

/* No output replaces this file, or is more widely readable. The path must last. */
void note_input(const char *path);

/* One file at a time. */
FILE *open_output(const char *path);
void close_output(FILE *out, const char *path);

bool is_standard_output(const char *path);

struct outputs {
    const char *const *paths; /* the caller frees the list */
    int format;               /* -1 until it is chosen */
    struct perfdata_diff_write_options options;
};

/* A child parser whose input is a zeroed struct outputs. Its keys are 0x1400 to 0x14ff. */
extern const struct argp output_flags;

typedef perfdata_error *write_fn(const void *result,
                                 const struct perfdata_diff_write_options *options, FILE *out);

/* Writes each file, or else standard output. A new file is no more readable than `input`. */
void write_outputs(const struct outputs *outputs, write_fn *write, const void *result);
