/* Comparing the runs of two builds, to find what got slower. Include <perfdata.h>.
 *
 * Changes and thresholds are fractions: 0.05 is 5%. */
#ifndef PERFDATA_DIFF_H
#define PERFDATA_DIFF_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_diff perfdata_diff;

/* The part of each run that a side takes, where the sides are two parts of the same recordings. It
 * never gains a member. */
struct perfdata_diff_part {
    uint64_t from_ns, to_ns; /* not 0: in place of the filter's */
    const char *where;       /* besides the filter's */
};

/* For those who add pairs of runs until the answer is clear. They ask after every pair, and stop
 * when the result is conclusive or at a limit of their own. */
enum perfdata_diff_look {
    PERFDATA_DIFF_ONLY_LOOK = 0,
    PERFDATA_DIFF_EARLY_LOOK = 1,
    PERFDATA_DIFF_LAST_LOOK = 2, /* at the limit */
};

/* What runs are judged by. */
enum perfdata_measure {
    PERFDATA_MEASURE_CPU = 0,     /* processor time, and any other event that was sampled */
    PERFDATA_MEASURE_ELAPSED = 1, /* the time on the clock; the event "elapsed" */
    PERFDATA_MEASURE_MEMORY = 2,  /* peak resident memory; the event "resident" */
    PERFDATA_MEASURES = 3,
};

struct perfdata_diff_options {
    size_t size;
    /* Applies to every run. An event takes the place of `measures`. */
    const struct perfdata_filter *filter;
    /* The label, or else the id, of a side's runs. By default the filter's `recording`, or else
     * all. */
    const char *base_label, *head_label;
    /* A regression is at least `min_change` of its own cost (0.05) and `min_impact` of the total
     * (0.005). A negative number sets no limit. */
    double min_change, min_impact;
    double alpha; /* the accepted chance of a false alarm, in all tests together (0.01) */
    double noise; /* the run-to-run deviation to assume until the runs show theirs (0.1) */
    int shares;   /* not 0: compare shares of each run, not absolute costs */
    /* These lists end in NULL. Patterns are a filter's. */
    const char *const *ignore;     /* leave out these functions and all that they call */
    const char *const *only;       /* judge only these functions, and their total */
    const char *const *assertions; /* SQL conditions on `functions`, `totals` and `runs` */
    /* The tags of a side's runs, as a filter's. They must have the filter's too. */
    const char *const *base_tags, *const *head_tags;
    struct perfdata_diff_part base_part, head_part;
    /* Not 0: the nth runs of the two sides met the same machine. Runs that have one value of the
     * tag `pair` are pairs anyway. */
    int paired;
    enum perfdata_diff_look look;
    double min_changes[PERFDATA_MEASURES]; /* not 0: in place of `min_change`, for that measure */
    uint64_t measures; /* 1 << each that is to be judged; by default all that the runs have */
};

enum perfdata_diff_verdict {
    PERFDATA_DIFF_NONE = 0, /* too small, too uncertain, or explained by another change */
    PERFDATA_DIFF_REGRESSION = 1,
    PERFDATA_DIFF_IMPROVEMENT = 2,
    PERFDATA_DIFF_MOVED = 3,  /* it gained what related code lost */
    PERFDATA_DIFF_LAYOUT = 4, /* its code is the same, and another place in memory can do as much */
    PERFDATA_DIFF_OUTWEIGHED = 5, /* it grew below a caller that got faster */
};

/* A function's machine code in the two builds. */
enum perfdata_diff_code {
    PERFDATA_DIFF_CODE_UNKNOWN = 0,
    PERFDATA_DIFF_CODE_SAME = 1,
    PERFDATA_DIFF_CODE_RELOCATED = 2, /* the same, at another address */
    PERFDATA_DIFF_CODE_CHANGED = 3,
};

enum perfdata_diff_presence {
    PERFDATA_DIFF_BOTH = 0, /* or too rarely sampled to tell */
    PERFDATA_DIFF_NEW = 1,
    PERFDATA_DIFF_VANISHED = 2,
};

struct perfdata_diff_line {
    const char *file;
    uint32_t line; /* in the head */
    double gain;
};

/* A function that waits longer for other threads, whose work is then on the critical path. */
struct perfdata_diff_wait {
    const char *function; /* its short name */
    double gain;
};

/* The self or inclusive cost of one function, or the total. */
struct perfdata_diff_change {
    const char *function; /* NULL for the total; "[unknown]" for an object's unnamed code */
    const char *object;   /* may be NULL */
    int inclusive;        /* not 0: with all that it calls */
    enum perfdata_diff_verdict verdict;
    enum perfdata_diff_presence presence;
    double base, head;        /* the mean of a run */
    double change, low, high; /* with its confidence interval; infinite from a base of 0 */
    double p_value;           /* one-sided, and corrected for the number of tests */
    double detectable;        /* the least growth that would be reported four times in five */
    const char *moved_from;   /* of moved cost, the likeliest source; may be NULL */
    /* What gained most in a function that regressed; else empty. Both lists end in NULL. */
    const char *const *path; /* callers first */
    const struct perfdata_diff_line *const *lines;
    const char *short_function; /* NULL for the total */
    /* The change that explains it, or NULL. That of a regression can be in another event. */
    const struct perfdata_diff_change *part_of;
    const char *reason; /* why a significant change has no verdict; else NULL */
    enum perfdata_diff_code code;
    const struct perfdata_diff_wait *const
        *waits; /* of a regression of elapsed time; ends in NULL */
    const struct perfdata_diff_event *event;
};

struct perfdata_diff_event {
    const char *name;
    const char *unit; /* of costs: "nanoseconds", "bytes", "count" or "share" */
    size_t base_runs, head_runs;
    /* The total, then all costs large enough to test, by the size of their change; ends in NULL. */
    const struct perfdata_diff_change *const *changes;
    /* So many runs a side would halve the total's `detectable`, or bring it down to `min_change`,
     * and make it `better_detectable`. 0 if more runs would not help. */
    size_t better_runs;
    double better_detectable;
    /* The change for which a regression is furthest from being ruled out; NULL if it is for all. */
    const struct perfdata_diff_change *doubt;
    enum perfdata_measure measure;
    /* Of elapsed time, or NULL: the total without waits for a processor, and as if both sides had
     * taken the same processor time. It can give the total its verdict. */
    const struct perfdata_diff_change *adjusted;
};

struct perfdata_diff_assertion {
    const char *sql;
    int holds;
};

/* The lists end in NULL. */
struct perfdata_diff_result {
    int failed;        /* not 0 if something regressed or an assertion does not hold */
    double confidence; /* that all the intervals hold their true change */
    const struct perfdata_diff_event *const *events;
    const struct perfdata_diff_assertion *const *assertions;
    const char *const *notes;          /* sentences on how far to trust the result */
    const char *base_name, *head_name; /* for people: the label, the tags and the program */
    int paired;
    int conclusive; /* not 0: something regressed, or a regression is ruled out */
};

enum perfdata_diff_format {
    PERFDATA_DIFF_TEXT = 0,
    PERFDATA_DIFF_JSON = 1,
    PERFDATA_DIFF_MARKDOWN = 2,
    PERFDATA_DIFF_HTML = 3, /* one self-contained page, with a differential flame graph */
};

/* Compares the runs in two lists of databases, where each recording is a run. The arguments need
 * not outlive the call. Sides that cannot be judged, such as an empty one, are an error. */
perfdata_error *perfdata_diff_run(perfdata_db *const *base, size_t base_count,
                                  perfdata_db *const *head, size_t head_count,
                                  const struct perfdata_diff_options *options,
                                  perfdata_diff **diff);

/* Lives as long as `diff`. */
const struct perfdata_diff_result *perfdata_diff_result(const perfdata_diff *diff);

perfdata_error *perfdata_diff_write(const perfdata_diff *diff, enum perfdata_diff_format format,
                                    FILE *out);

/* JSON has every change, and no title. */
struct perfdata_diff_write_options {
    size_t size;
    enum perfdata_diff_format format;
    int full_names;    /* not 0: in place of short ones; JSON has both */
    const char *title; /* stands before the verdict, and is that of an HTML page */
    size_t limit;      /* the most rows for each verdict (15); SIZE_MAX is all */
};

/* The same, with options. */
perfdata_error *perfdata_diff_write_with_options(const perfdata_diff *diff,
                                                 const struct perfdata_diff_write_options *options,
                                                 FILE *out);

void perfdata_diff_free(perfdata_diff *diff);

#ifdef __cplusplus
}
#endif

#endif
