/* Finding where, in a long history of runs, costs changed. Include <perfdata.h>.
 *
 * Changes and thresholds are fractions: 0.05 is 5%. */
#ifndef PERFDATA_TREND_H
#define PERFDATA_TREND_H

#include <perfdata/database.h>
#include <perfdata/diff.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_trend perfdata_trend;

struct perfdata_trend_options {
    size_t size;
    /* Chooses the runs, and applies to each. The default event is that of the last run. */
    const struct perfdata_filter *filter;
    const char *order_by;          /* the key of a tag; by default the runs' dates */
    double min_change, min_impact; /* as a diff's */
    double alpha;      /* the accepted chance of any false alarm in the history (0.01) */
    uint64_t measures; /* as a diff's; by default all that at least six runs have */
};

/* A change of the total, or of a function's cost. Runs are given by their recordings' ids. */
struct perfdata_trend_change {
    const char *function, *short_function; /* NULL for the total */
    const char *object;                    /* may be NULL */
    int64_t run;                           /* where it began */
    /* A step may have begun at any run between these two. Creep went on between them. */
    int64_t earliest_run, latest_run;
    double before, after; /* the cost of a run; a function's on the machine at its usual speed */
    /* Of the total's change: that of the function which accounts for most of it, or NULL. */
    const struct perfdata_trend_change *cause;
    int creep;     /* not 0: it came little by little */
    int general;   /* not 0: the function only changed along with the total */
    int inclusive; /* not 0: its cost is that with all that it calls */
};

struct perfdata_trend_result {
    const char *event, *unit; /* "nanoseconds", "bytes" or "count" */
    size_t runs;
    /* The lists end in NULL. */
    const struct perfdata_trend_change *const *changes; /* in the order in which they began */
    const char *const *notes;
    const struct perfdata_trend_result *next; /* that of the next measure, or NULL */
};

/* The arguments need not outlive the call. */
perfdata_error *perfdata_trend_run(perfdata_db *db, const struct perfdata_trend_options *options,
                                   perfdata_trend **trend);

/* Lives as long as `trend`. */
const struct perfdata_trend_result *perfdata_trend_result(const perfdata_trend *trend);

/* In any format of a diff. The page has plots. `limit` is for the functions' changes (40). */
perfdata_error *perfdata_trend_write(const perfdata_trend *trend,
                                     const struct perfdata_diff_write_options *options, FILE *out);

void perfdata_trend_free(perfdata_trend *trend);

#ifdef __cplusplus
}
#endif

#endif
