/* The delays that a selection keeps, counted into the rows of the latency report: blocked time,
 * time in the run queue, and system calls. It takes a pass over the intervals and one over the
 * calls. */
#pragma once

#include "latency/wait_graph.h"

/* One delay. Its texts are numbers in the tallies' `texts`, and may be 0. */
struct pd_occurrence {
    enum pd_delay delay;
    uint32_t subject;     /* a path, or the name of a system call */
    uint32_t task, stack; /* the stack is the selection's */
    uint64_t elapsed_ns, duration_ns;
    bool is_untimed; /* it is only counted */
    bool is_unfinished;

    const struct pd_blocked_time *blocked; /* may be NULL */
    uint32_t error;
};

/* One holder's part in a tally, or one error's. */
struct pd_tally_share {
    uint64_t amount; /* nanoseconds, or calls */
    struct pd_occurrence longest;
    struct pd_map holders; /* threads that exited count as one holder if they have one name */
    VEC(const struct pd_blocked_time *) times;
};

struct pd_tally {
    const char *comm; /* NULL in the total of a kind of delay */
    uint64_t count, total_ns, unfinished;
    struct pd_occurrence worst;
    VEC(uint64_t) durations;
    struct pd_map threads, processes;
    VEC(struct pd_tally_share) shares;
    struct pd_map share_numbers; /* from 1 */
    /* Where most of the first holder's samples were meanwhile: a path in `texts`, or 0. */
    uint32_t running;
    double running_percent;
};

/* Set the first two members and zero the rest. */
struct pd_tallies {
    const struct pd_snapshot *snapshot;
    size_t worst_wanted;

    VEC(struct pd_occurrence) longest; /* of the waits that are not idle */
    VEC(struct pd_tally) worst;        /* in the end, one for each of those */
    struct pd_strings texts;
    struct pd_tally totals[PD_DELAY_KINDS];
    VEC(struct pd_tally) rows[PD_DELAY_KINDS];
    struct pd_map numbers[PD_DELAY_KINDS]; /* of rows from 1, by a comm and a subject */
};

/* Adds to the total of its kind, and to the row of its subject and its thread's name. */
perfdata_error *pd_tally(struct pd_tallies *tallies, const struct pd_occurrence *occurrence);

/* The shortest duration that so many percent do not exceed. Unknown if none was timed. */
struct pd_value pd_tally_percentile(const struct pd_tally *tally, unsigned percent);

/* Set the first two members and zero the rest. */
struct pd_delays {
    perfdata_selection *selection; /* of one recording */
    size_t worst;

    struct pd_wait_graph graph;
    struct pd_tallies tallies;
    struct pd_waiters waiters;
    struct pd_map paths; /* their numbers + 1, by the selection's stack */
    /* Of the selected blocked times: all, those with a stack, and those whose stack reaches the
     * program.
     */
    uint64_t times, with_stack, with_program;
    uint64_t without_wakeup; /* of the intervals in them, */
    uint64_t blocked;        /* of all these */
    uint64_t python_lock_ns;
    bool has_unnamed_sleep; /* an uninterruptible one, in a kernel without names */
};

perfdata_error *pd_find_delays(struct pd_delays *delays);

/* The number in the tallies' `texts` of where a stack of the selection waits; 0 if it is unknown.
 */
perfdata_error *pd_delay_path(struct pd_delays *delays, uint32_t stack, uint32_t *path);

/* Sets `running` in the tallies of waits that have a holder. It takes a pass over the samples. */
perfdata_error *pd_find_holders_work(struct pd_delays *delays);

void pd_delays_free(struct pd_delays *delays);
