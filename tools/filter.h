/* The flags that choose samples, which every analysing command shares. */
#ifndef TOOLS_FILTER_H
#define TOOLS_FILTER_H

#include "cli.h"

/* A child parser whose input is a zeroed struct perfdata_filter. Its keys are 0x1100 to 0x11ff.
 * It may parse into one filter more than once. */
extern const struct argp filter_flags;

/* The part of those that chooses recordings, with the same input: --recording and --tag. */
extern const struct argp choice_flags;

#define FULL_NAMES_OPTION(key)                                                                     \
    {                                                                                              \
        "full-names", key, NULL, 0,                                                                \
            "Show names with their parameters, template arguments and tiers"                       \
    }

/* Adds numbers such as 12,40-43 to a list that ends in -1, or is NULL. The caller frees it. */
void add_numbers(const int64_t **list, const char *flag, const char *value);

/* Returns nanoseconds. */
uint64_t parse_seconds(const char *flag, const char *value);

/* Frees the lists that the parser made. */
void free_filter(struct perfdata_filter *filter);

#endif
