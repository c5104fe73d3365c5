/* The outputs of `diff`, `compare` and `trend`: any number of files, each in its own format. */
#ifndef TOOLS_OUTPUTS_H
#define TOOLS_OUTPUTS_H

#include "cli.h"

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

#endif
