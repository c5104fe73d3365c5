/* The flags that choose samples, which every analysing command shares. */
#pragma once

#include "../libperfdata/analysis/filters.h"
#include "cli.h"

/* These are child parsers whose input is a zeroed struct perfdata_filter, for pd_filter_free().
 * Their keys are 0x1100 to 0x11ff. One may parse into a filter more than once. */
extern const struct argp filter_flags;     /* all of them */
extern const struct argp run_filter_flags; /* those for comparing runs */
extern const struct argp choice_flags;     /* those that choose recordings */

/* To be called before any of them is used. */
void make_filter_flags(void);

/* As the flag of that name does. */
void set_filter(struct perfdata_filter *filter, const char *name, const char *text);

#define FULL_NAMES_OPTION(key)                                                                     \
    {                                                                                              \
        "full-names", key, NULL, 0,                                                                \
            "Show names with their parameters, template arguments and tiers"                       \
    }

/* Returns nanoseconds. */
uint64_t parse_seconds(const char *flag, const char *value);
