/* Spans: named stretches of one thread's time, from pairs of probes or from a program's own log.
 *
 * An entry is joined to the thread's next exit of the same name, so spans nest and recurse. One
 * during which records may be missing is dropped and counted, since its exit may be another's. The
 * spans of a log get their threads as the replay passes their ends. */
#pragma once

#include "import/gaps.h"
#include "import/span_file.h"
#include "import/spool.h"
#include "replay/machine.h"

/* Set the first members, and the path of `file` if there is one, and zero the rest. */
struct pd_span_importer {
    struct pd_sink *sink;
    struct pd_machine *machine;
    struct pd_events *events;
    struct pd_gaps *gaps;
    struct pd_span_file file;

    VEC(struct pd_probe) probes; /* by the index of an event's attr */
    struct pd_strings names;
    struct pd_map open;   /* by thread: its spans that have begun */
    struct pd_spool held; /* complete ones, which a gap may yet put in doubt */
    size_t next_logged;
    struct pd_span_faults faults;
    const struct pd_logged_span *stranger; /* the first whose thread was not recorded */
    int64_t written;
};

perfdata_error *pd_spans_sample(struct pd_span_importer *spans,
                                const struct pd_perf_sample *sample);

/* Gives the sink the logged spans that had ended by this time. */
perfdata_error *pd_spans_pass(struct pd_span_importer *spans, uint64_t time);

/* Gives it some thousands of those that are held, as far as their fate is known. */
perfdata_error *pd_spans_write(struct pd_span_importer *spans);

/* Once the gaps are finished. It is an error if no span of the log is in the recording. */
perfdata_error *pd_spans_finish(struct pd_span_importer *spans);
void pd_span_importer_free(struct pd_span_importer *spans);
