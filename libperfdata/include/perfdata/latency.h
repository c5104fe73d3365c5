/* Where threads waited, and for whom; and how long spans took. Include <perfdata.h>. */
#ifndef PERFDATA_LATENCY_H
#define PERFDATA_LATENCY_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfdata_latency_options {
    size_t size;
    size_t limit; /* not 0: only so many rows of each kind, after its total */
    size_t worst; /* so many more rows, of the kind "worst", for the longest single waits */
};

/* The waits and system calls that the filter of a selection keeps, whatever its event. It must be
 * of one recording. The columns are these, which doc/latency.md explains:
 *
 *   kind, rank, comm, threads, count, total_ns, p50_ns, p90_ns, p99_ns, max_ns, worst_at_ns,
 *   worst_pid, worst_tid, function, stack, syscall, failed, errors, holder_comm, holder_pid,
 *   holder_tid, holder_percent, holder_hops, holder_state, holder_stack, unfinished,
 *   processes, holder_threads, holder_running, holder_running_percent, wait_kind
 *
 * perfdata_rows_warning() says what the recording cannot show. The rows must be freed before the
 * database is closed, and may outlive the selection. */
perfdata_error *perfdata_latency(perfdata_selection *selection,
                                 const struct perfdata_latency_options *options,
                                 perfdata_rows **rows);

struct perfdata_spans_options {
    size_t size;
    size_t limit; /* not 0: only so many names, those with the most time */
    size_t worst; /* so many rows for the longest spans of each name */
};

/* The spans of the names, threads and times that the filter of a selection keeps. It must be of one
 * recording. Its `slowest_percent`, or else 1, says how many are compared with the typical ones.
 * The columns are these, which doc/latency.md explains:
 *
 *   kind, name, rank, count, total_ns, p50_ns, p90_ns, p99_ns, max_ns, from_ns, to_ns, duration_ns,
 *   typical_ns, at_ns, comm, pid, tid, state, function, stack
 *
 * The rows must be freed before the database is closed, and may outlive the selection. */
perfdata_error *perfdata_spans(perfdata_selection *selection,
                               const struct perfdata_spans_options *options, perfdata_rows **rows);

#ifdef __cplusplus
}
#endif

#endif
