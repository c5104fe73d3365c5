/* The table of filters: each member of a struct perfdata_filter that a user can set by name.
 *
 * The program makes its flags, its help and its budget files from it, and the explorer its steps.
 * The library asks it what a filter does, by the traits of the members that are set. The program
 * uses this too, so it needs no other header of the library. */
#pragma once

#include <perfdata/filter.h>
#include <stdbool.h>

enum pd_filter_type {
    PD_FILTER_FLAG,    /* an int, which gets the row's `value` */
    PD_FILTER_TEXT,    /* of which the last one given counts */
    PD_FILTER_TEXTS,   /* a list that ends in NULL */
    PD_FILTER_NUMBERS, /* a list that ends in -1 */
    PD_FILTER_SECONDS, /* as nanoseconds, which are at least the row's `value` */
    PD_FILTER_PERCENT, /* a double, above 0 */
    PD_FILTER_KEY,     /* short for --match with the key of its name */
};

enum {
    PD_CHOOSES_RECORDINGS = 1,
    PD_CHANGES_COST = 2,   /* the total is not the one that is stored for the event */
    PD_CHANGES_STACKS = 4, /* nor are those of the functions */
    PD_HAS_PATTERN = 8,    /* which may match nothing, and then gets advice */
    PD_NEEDS_SAMPLES = 16, /* single ones, which a reduced recording lacks */
    PD_NARROWS = 32,       /* pd_selection_narrow() can change it */
    PD_IS_STEP = 64,       /* the explorer offers it as one */
    PD_ONE_PROFILE = 128,  /* it is not for comparing runs */
};

struct pd_filter_row {
    const char *name;     /* the flag, without its dashes */
    const char *argument; /* NULL if it takes none */
    enum pd_filter_type type;
    unsigned traits;
    size_t offset; /* of the member */
    const char *help;
    int value;
};

#define PD_NO_INFER_HELP                                                                           \
    "Leave stacks as they were recorded: restore no caller, and join no cut stack"

/* It ends in a row without a name. */
extern const struct pd_filter_row pd_filters[];

/* Gives a zeroed filter one more flag, whose text is copied. */
perfdata_error *pd_filter_set(struct perfdata_filter *filter, const struct pd_filter_row *row,
                              const char *text);

/* NULL if there is none. */
const struct pd_filter_row *pd_find_filter(const char *name);

/* Of one that was made with pd_filter_set() alone. */
void pd_filter_free(struct perfdata_filter *filter);

/* The first member with any of these traits that is set, or NULL. */
const struct pd_filter_row *pd_filter_with(const struct perfdata_filter *filter, unsigned traits);

/* Copies the members with any of these traits. Their lists stay shared. */
void pd_filter_share(struct perfdata_filter *to, const struct perfdata_filter *from,
                     unsigned traits);

/* Tells of each flag that would make the filter, with its text or "". */
typedef void pd_flag_fn(void *context, const char *name, const char *text);
void pd_filter_spell(const struct perfdata_filter *filter, pd_flag_fn *tell, void *context);
