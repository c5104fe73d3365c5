/* What to look at first in a recording. Include <perfdata.h>. */
#ifndef PERFDATA_SUMMARY_H
#define PERFDATA_SUMMARY_H

#include <perfdata/database.h>
#include <perfdata/diff.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <perfdata/import.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfdata_summarize_options {
    size_t size;
    enum perfdata_diff_format format; /* any but HTML */
    /* May be NULL. It must come to one recording, and have no `by` or `weight`. */
    const struct perfdata_filter *filter;
    /* The input and the flags that the commands in the summary get, ending in NULL; or NULL. */
    const char *const *arguments;
    /* Where to search for the binaries, which tell whether they were optimised; or NULL. */
    const struct perfdata_import_options *search;
};

/* Writes the shape of the run, and at most seven findings. doc/summary.md explains them. */
perfdata_error *perfdata_summarize(perfdata_db *db,
                                   const struct perfdata_summarize_options *options, FILE *out);

#ifdef __cplusplus
}
#endif

#endif
