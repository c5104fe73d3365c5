/* The times when `perf record` had turned its events off, for --control or --delay.
 *
 * No record marks a pause. But perf empties its buffers after it has turned the events off, and
 * then marks the end of a round. So every pause is a silence that follows the newest record of a
 * round. Some other silences look the same, and are taken for pauses too.
 *
 * --control stops all records. --delay stops only the samples, while context switches go on. */
#pragma once

#include "format/record.h"
#include "format/record_flags.h"

/* All zero is a recording without pauses. */
struct pd_pauses {
    bool has_control, has_ranges;
    const char *delay;
    uint64_t shortest_ns;

    bool has_rounds;
    VEC(uint64_t) rounds; /* their newest times */
    size_t rounds_passed;
    uint64_t first_record, first_sample, last_sample;
    uint64_t before_samples; /* the time of the last switch out before the first sample */
    uint64_t last_on;        /* the time of the last record that a pause would have stopped */
};

void pd_pauses_begin(struct pd_pauses *pauses, struct pd_record_flags flags);

/* To be called as the end of a round is read, which is before the records after it are in order. */
perfdata_error *pd_pauses_round(struct pd_pauses *pauses, uint64_t newest);

/* Takes in a record. If it is the first after a pause, returns when that began, and otherwise 0. */
uint64_t pd_pauses_note(struct pd_pauses *pauses, const struct pd_record *record);

/* No pause that is yet to be found began before this time. */
uint64_t pd_pauses_known_until(const struct pd_pauses *pauses);

/* When the events were first turned on. */
uint64_t pd_pauses_first_on(const struct pd_pauses *pauses);

/* After the last record: until when they are known to have been on, if perf ran until `end`. */
uint64_t pd_pauses_last_on(const struct pd_pauses *pauses, uint64_t end);

static inline void pd_pauses_free(struct pd_pauses *pauses)
{
    VEC_FREE(&pauses->rounds);
}
