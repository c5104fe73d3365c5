/* The stretches of time in which records were lost, events were paused, or the kernel throttled
 * sampling; and what follows from them for an interval or a system call.
 *
 * Either is true only if nothing is missing between its two ends. A gap is found only when it
 * is over, so it must be held back until pd_gaps_known_until() has passed its end. */
#ifndef PD_IMPORT_GAPS_H
#define PD_IMPORT_GAPS_H

#include "health/evidence.h"
#include "import/buffers.h"
#include "import/events.h"
#include "import/pauses.h"
#include "model/sink.h"

struct pd_stretch {
    uint64_t start, end;
};
typedef VEC(struct pd_stretch) pd_stretches; /* in order, and apart */

/* Set the first members, and the header of `buffers`, and zero the rest. */
struct pd_gaps {
    struct pd_sink *sink;
    struct pd_events *events;
    perfdata_reader *reader;

    struct pd_losses losses;
    struct pd_map throttled; /* by stream: since when */
    struct pd_buffers buffers;
    struct pd_pauses pauses;
    pd_stretches lost, paused;
    uint64_t overwritten_until;
    uint64_t end; /* not 0: all records were read, and they tell of the time until then */
};

/* These take in each record that has a time, in order, before any interval or call sees it. */
perfdata_error *pd_gaps_note_sample(struct pd_gaps *gaps, const struct pd_record *record,
                                    const struct pd_perf_sample *sample);
perfdata_error *pd_gaps_note_other(struct pd_gaps *gaps, const struct pd_record *record);

/* Takes a record of a loss, of the start or the end of throttling, or perf's index of ids. */
perfdata_error *pd_gaps_add(struct pd_gaps *gaps, const struct pd_record *record);

/* After the last record. perf had recorded until `end`. */
perfdata_error *pd_gaps_finish(struct pd_gaps *gaps, uint64_t end);

/* No gap that is yet to be found began before this time. */
uint64_t pd_gaps_known_until(struct pd_gaps *gaps);

/* Whether records may be missing between these times. */
enum pd_doubt pd_gaps_doubt(const struct pd_gaps *gaps, uint64_t start, uint64_t end);

/* From when the events were first turned on, until the recording's end if that is known. */
struct pd_stretch pd_gaps_recorded(const struct pd_gaps *gaps);

void pd_gaps_free(struct pd_gaps *gaps);

#endif
