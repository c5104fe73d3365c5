/* Tracks: all that each thread of a selection did, in time order.
 *
 * They are made in one pass, and take 24 bytes a sample. A question about a few threads or a short
 * time then reads only those. Times count from the recording's first sample. */
#pragma once

#include "latency/wait_graph.h"

/* A selected sample. */
struct pd_tick {
    uint64_t time, period;
    uint32_t stack;
    uint8_t kind; /* enum pd_flame_kind */
    bool lasts;   /* it is an interval, as long as its period */
};

/* An interval. These are all there, whatever the filter leaves out, and have the snapshot's stacks.
 */
struct pd_track_interval {
    uint64_t time, length;
    struct pd_wait wait; /* with the runnable part of one that was preempted */
    uint32_t stack;
};

/* A system call, or a sample of another event or of a tracepoint. */
struct pd_mark {
    uint64_t time, length;
    const char *name;
    union {
        int64_t sample_id;
        const char *result; /* of a call; may be NULL */
    };
    uint32_t event; /* 0 for a call */
};

struct pd_track_span {
    uint64_t time, length;
    const char *name;
};

/* Resident pages came, or went. */
struct pd_memory_change {
    uint64_t time;
    int64_t bytes;
    uint32_t track, stack;
};

struct pd_track {
    const struct pd_task *task; /* the last */
    uint64_t first, last;       /* when it was seen; the wrong way round if it never was */
    struct pd_cost cost;
    VEC(struct pd_tick) ticks;
    VEC(struct pd_track_interval) pauses;
    VEC(struct pd_mark) marks;
    VEC(struct pd_track_span) spans; /* which may overlap */
};

/* All zero is empty. A thread has the same number in all selections of a snapshot. */
struct pd_tracks {
    const perfdata_selection *selection; /* once they are made */
    VEC(struct pd_track) list;
    uint32_t *of_task;
    struct pd_strings texts;
    bool has_calls;
    VEC(struct pd_memory_change) memory; /* in time order, if that is the event */
    struct pd_wait_graph waits;          /* once a question needs them */
};

/* Does its work once. The selection is loaded. Samples without a time are left out. */
perfdata_error *pd_tracks_build(struct pd_tracks *tracks, perfdata_selection *selection);
void pd_tracks_free(struct pd_tracks *tracks);

/* The place in one of a track's lists from which on its items can reach `time`. */
#define PD_FIRST_REACHING(vec, time) (MAX(VEC_COUNT_UP_TO(vec, (time) - ((time) > 0)), 2) - 2)
