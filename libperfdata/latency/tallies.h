/* The rows of the latency report while delays are counted into them. */
#ifndef PD_LATENCY_TALLIES_H
#define PD_LATENCY_TALLIES_H

#include "latency/stalls.h"

/* One delay. Its texts are numbers in the tallies' `texts`, and may be 0. */
struct pd_occurrence {
    enum pd_delay delay;
    uint32_t subject;     /* a path, or the name of a system call */
    uint32_t task, stack; /* the stack is the selection's */
    uint64_t elapsed_ns, duration_ns;
    bool is_untimed; /* it is only counted */
    bool is_unfinished;

    const struct pd_stall *stall; /* may be NULL */
    uint32_t error;
};

/* One holder's part in a tally, or one error's. */
struct pd_tally_share {
    uint64_t amount; /* nanoseconds, or calls */
    struct pd_occurrence longest;
};

struct pd_tally {
    const char *comm; /* NULL in the total of a kind of delay */
    uint64_t count, total_ns, unfinished;
    struct pd_occurrence worst;
    VEC(uint64_t) durations;
    struct pd_map threads;
    VEC(struct pd_tally_share) shares;
    struct pd_map share_numbers; /* from 1 */
};

/* Set the first member and zero the rest. */
struct pd_tallies {
    const struct pd_snapshot *snapshot;
    struct pd_strings texts;
    struct pd_tally totals[PD_DELAY_KINDS];
    VEC(struct pd_tally) rows[PD_DELAY_KINDS];
    struct pd_map numbers[PD_DELAY_KINDS]; /* of rows from 1, by a comm and a subject */
};

/* Adds to the total of its kind, and to the row of its subject and its thread's name. */
perfdata_error *pd_tally(struct pd_tallies *tallies, const struct pd_occurrence *occurrence);

/* Puts the rows of each kind, their shares and their durations in order: the first two with the
 * largest first. Nothing can be added after that. */
perfdata_error *pd_tallies_sort(struct pd_tallies *tallies);

/* The shortest duration that so many percent do not exceed. Unknown if none was timed. */
struct pd_value pd_tally_percentile(const struct pd_tally *tally, unsigned percent);

void pd_tallies_free(struct pd_tallies *tallies);

#endif
