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
 * and then short_function wherever there is a function. */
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
    /* address, instruction, file, line, source, inline_chain, function, object, part, loop_start,
     * taken, mispredicted; and after short_function, operand. The two addresses are unsigned.
     * doc/annotate.md explains them. */
    PERFDATA_REPORT_INSTRUCTIONS = 10,
    /* command, comm, pid, depth, start_ns, duration_ns. A process is followed by the trees of its
     * children, as they started, and its total includes them. A long one counts as a costly one. */
    PERFDATA_REPORT_PROCESS_TREE = 11,
};

/* SOURCE and INSTRUCTIONS take no `limit` or `min_percent`. */
struct perfdata_report_options {
    size_t size;
    enum perfdata_report_kind kind;
    int by_total;         /* not 0: sort a list by total cost instead of self cost */
    size_t limit;         /* not 0: only so many of the costliest rows */
    double min_percent;   /* leave out rows with a smaller total */
    const char *function; /* a pattern, which CALLS, SOURCE and INSTRUCTIONS need */
    /* Where source is sought first, for ever shorter ends of a file's path. */
    const char *source_dir;
    int intel_syntax; /* not 0: for x86 instructions, in place of AT&T's */
    int full_names;   /* not 0: in instructions and inline chains, in place of short ones */
    /* For FUNCTIONS: other keys to list by, such as "comm,object". Their columns follow the costs,
     * in that order. doc/reports.md has the keys. */
    const char *by;
};

/* The rows must be freed before the database is closed, and may outlive the selection. */
perfdata_error *perfdata_report(perfdata_selection *selection,
                                const struct perfdata_report_options *options,
                                perfdata_rows **rows);

/* A report's warnings, such as that a source file has changed, from index 0; NULL after the last.
 * They live as long as the rows. */
const char *perfdata_rows_warning(const perfdata_rows *rows, size_t index);

#ifdef __cplusplus
}
#endif

#endif
