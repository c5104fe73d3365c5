/* Where the cost of some samples went. Include <perfdata.h>. */
#ifndef PERFDATA_REPORT_H
#define PERFDATA_REPORT_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every report starts with the columns self_percent, total_percent, self_samples, self_period,
 * total_samples and total_period. Percentages are of the selection's period. Then come these,
 * and last short_function wherever there is a function. */
enum perfdata_report_kind {
    PERFDATA_REPORT_FUNCTIONS = 0, /* function, object */
    PERFDATA_REPORT_LINES = 1,     /* function, object, file, line */
    PERFDATA_REPORT_FILES = 2,     /* file */
    PERFDATA_REPORT_OBJECTS = 3,   /* object */
    PERFDATA_REPORT_THREADS = 4,   /* comm, pid, tid */
    PERFDATA_REPORT_PROCESSES = 5, /* comm, pid */
    /* function, object, file, line, inlined, depth. A node is followed by its subtrees, the
     * costliest first. */
    PERFDATA_REPORT_TOP_DOWN = 6,
    PERFDATA_REPORT_BOTTOM_UP = 7,
    PERFDATA_REPORT_CALLS = 8,  /* function, object, relation: "caller", "self" or "callee" */
    PERFDATA_REPORT_SOURCE = 9, /* file, line, source */
};

struct perfdata_report_options {
    size_t size;
    enum perfdata_report_kind kind;
    int by_total;           /* not 0: sort a list by total cost instead of self cost */
    size_t limit;           /* not 0: only so many of the costliest rows; not for SOURCE */
    double min_percent;     /* leave out rows with a smaller total; not for SOURCE */
    const char *function;   /* a pattern, which CALLS and SOURCE need */
    const char *source_dir; /* where SOURCE looks first, for ever shorter ends of a file's path */
};

/* The rows must be freed before the database is closed, and may outlive the selection. */
perfdata_error *perfdata_report(perfdata_selection *selection,
                                const struct perfdata_report_options *options,
                                perfdata_rows **rows);

#ifdef __cplusplus
}
#endif

#endif
