/* What `diff` and `compare` share: the flags that say how to judge, a budget file that has the same
 * flags one to a line, and writing the result. */
#pragma once

#include "output.h"

/* What a budget file can set. */
struct rules {
    struct perfdata_diff_options options;
    struct perfdata_filter filter;
};

struct judging {
    struct rules rules;
    char *budget;
    struct outputs outputs;
};

/* A child parser whose input is a zeroed struct judging. Its keys are 0x1300 to 0x13ff. */
extern const struct argp judging_flags;

/* The library takes 0 for the default, and a negative number for no limit. */
double parse_percent(const char *flag, const char *value, bool zero_allowed);
double parse_alpha(const char *value);
uint64_t parse_measures(const char *list);

/* Returns the exit status. */
int write_verdict(const struct judging *judging, const perfdata_diff *diff);

void free_judging(struct judging *judging);
