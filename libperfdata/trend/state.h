/* What the steps of a trend share. history.h reads the runs and the series of their costs, trend.c
 * finds their changes with segments.h, and write.h writes the result. */
#pragma once

#include "base/text.h"
#include "trend/segments.h"

#include <perfdata/trend.h>

struct pd_trend_run {
    int64_t id, date_ns;
    const char *label;       /* may be NULL */
    const char *const *tags; /* as "KEY=VALUE", ending in NULL */
    const char *rank;        /* the value of the tag that orders it, or NULL */
};

/* The total, or the self cost of one function. */
struct pd_trend_series {
    const char *function, *short_function, *object; /* all NULL for the total */
    double *costs, *fitted;                         /* for each run */
};

struct pd_trend_change {
    struct perfdata_trend_change shown;
    const struct pd_trend_series *series;
    size_t first, earliest, latest; /* the places of its runs */
};

struct perfdata_trend {
    struct perfdata_trend_options options; /* with the defaults filled in */
    struct perfdata_trend_result result;
    bool has_keys;      /* in the place of functions */
    const char *weight; /* or NULL */
    struct pd_arena arena;

    VEC(struct pd_trend_run) runs;
    VEC(struct pd_trend_series) series; /* the total first */
    double sample_period;               /* of a typical sample */
    VEC(struct pd_trend_change) changes;
    VEC(const struct perfdata_trend_change *) shown;
    VEC(const char *) notes;
};
