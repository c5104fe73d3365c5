/* The stretches of time in which records were lost, events were paused, or the kernel throttled
 * sampling; and what follows from them for an interval or a system call.
 *
 * Either is true only if nothing is missing between its two ends. A gap is found only when it
 * is over, so it must be held back until pd_gaps_known_until() has passed its end. */
#pragma once

#include "format/record.h"
#include "health/findings.h"
#include "import/events.h"
#include "import/pauses.h"
#include "model/sink.h"

/* The ring buffers that perf read the records from, and how far each is known to be whole.
 *
 * When a buffer is full the kernel drops records, and says so only with the next record that fits
 * in the same buffer, which can be any time later. So a loss can begin after the last record of any
 * buffer, and nothing is certain beyond the earliest of those.
 *
 * A record's buffer is given by its id, in perf's index of ids. Without the index its processor or
 * the id itself stands for the buffer. That can split one buffer into several, which only makes a
 * loss seem to begin earlier. */

struct pd_buffer {
    uint64_t first, last; /* the times of its records; 0 without any */
    uint64_t before_last; /* or the last, if there is only one */
    uint64_t bytes;
    uint64_t reported, lost; /* records: by the kernel as it went, and by perf at the end */
};

/* Set the first member and zero the rest. */
struct pd_buffers {
    const struct pd_header *header;

    VEC(struct pd_buffer) list;
    struct pd_map by_id, by_index, by_cpu; /* places in the list, from 1 */
    struct pd_map indexed_cpus;
    bool has_strays; /* records of no known buffer */
    uint64_t whole_until;
    size_t news; /* records since that was worked out */
};

/* No loss that is yet to be reported began before this time. It may lag behind, so that the cost is
 * constant for each record. */
uint64_t pd_buffers_whole_until(struct pd_buffers *buffers);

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
