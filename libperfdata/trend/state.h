/* What the steps of a trend share. history.h reads the runs and the series of their
 * costs, changes.h finds their changes with speed.h and segments.h, and write.h writes the result.
 * Each measure has a trend of its own. */
#pragma once

#include "analysis/measures.h"
#include "base/numbers.h"
#include "base/text.h"
#include "trend/segments.h"

#include <perfdata/trend.h>

struct pd_trend_run {
    int64_t id, date_ns;
    const char *label;       /* may be NULL */
    const char *const *tags; /* as "KEY=VALUE", ending in NULL */
    const char *rank;        /* the value of the tag that orders it, or NULL */
    int64_t key;             /* what that value comes to */
    struct pd_run_measures measures;
};

/* The total, or the cost of one function. */
struct pd_trend_series {
    const char *function, *short_function, *object; /* all NULL for the total */
    bool inclusive;
    double *costs, *adjusted, *fitted; /* for each run; the second are speed.h's */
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
    bool has_exact_total;
    VEC(struct pd_trend_change) changes;
    VEC(const struct perfdata_trend_change *) shown;
    VEC(const char *) notes;
    perfdata_trend *next; /* of the next measure; its runs' text is in the first one's arena */
};

perfdata_error *pd_trend_note(perfdata_trend *trend, const char *format, ...) PRINTF_LIKE(2, 3);

/* As the view `recordings` has it. */
struct pd_figure pd_run_date(const struct pd_trend_run *run);

/* The tag that orders a run, and those or else the label that tell it from the one before; or else
 * its date. Returns NULL when memory runs out. */
const char *pd_run_name(struct pd_arena *arena, const perfdata_trend *trend, size_t place);
