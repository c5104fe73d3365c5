/* Which of a recording's events a filter means. pd_choose_events() needs only the list of events,
 * so it runs before any sample is loaded, and fills in the selection's summary. */
#pragma once

#include "model/recording.h"

#include <perfdata/filter.h>

#define PD_HOW_TO_RECORD_WAITS                                                                     \
    "record with `perfdata record --for latency`, or with `perf record -g -e cpu-clock/freq=999/ " \
    "-e sched:sched_switch -e sched:sched_waking --switch-events`"

#define PD_HOW_TO_RECORD_MEMORY                                                                    \
    "as root, record with `perfdata record --for memory`, or with `perf record -g -d -c 1 -e "     \
    "page-faults,kmem:rss_stat -e 'syscalls:sys_*_mmap,syscalls:sys_*_munmap,syscalls:sys_*_brk' " \
    "-e 'syscalls:sys_*_madvise,syscalls:sys_*_mremap'`"

struct pd_selected_event {
    const char *name, *unit;
    const char *family;    /* the name without a hybrid processor's kind of core */
    const char *canonical; /* model/event_names.h */
    struct pd_cost cost;
    uint64_t frequency; /* or 0 */
    bool derived, chosen;
};

/* Set the first members and zero the rest. */
struct pd_event_choice {
    const char *wanted;  /* may be NULL */
    bool needs_no_frees; /* resident memory will do without, as the pages that were touched */

    const char *canonical; /* of `wanted`, or of the other clock if only that is there */
    VEC(struct pd_selected_event) events; /* a sample's is at its `event` - 1 */
    bool derived;                         /* the chosen ones are, or some of them */
    /* Wall time is off-cpu, and an event of running threads if there is one. */
    bool is_wall;
    bool is_elapsed;          /* wall time on the critical path alone */
    bool is_resident, at_end; /* the chosen events are the faults */
    uint64_t running_ns;      /* of a typical sample of that; 0 if there is none */
    bool counts_running;      /* it counts something else, so each sample stands for that time */
    VEC(const char *) parts, others;
    struct pd_arena arena;
};

/* Marks the chosen events, and fills in what `summary` says of events. That has text of the
 * choice's and of the recording's. */
perfdata_error *pd_choose_events(struct pd_event_choice *choice,
                                 const struct pd_recording *recording,
                                 struct perfdata_summary *summary);

/* Whether a chosen recording has the events from which these can be worked out in full. */
bool pd_has_waits(const struct pd_event_choice *choice);
bool pd_has_resident(const struct pd_event_choice *choice);

/* The name of the event that best samples running threads, or NULL. */
const char *pd_running_event(const struct pd_event_choice *choice);

/* If the chosen event is only what another is worked out from, such as the scheduler's, the event
 * that a person would rather see. Else NULL. */
const char *pd_better_event(const struct pd_event_choice *choice);

/* Chooses only the event of running threads that wall time would have. `running_ns` stays 0 if
 * there is none. */
perfdata_error *pd_choose_clock(struct pd_event_choice *choice,
                                const struct pd_recording *recording);
void pd_event_choice_free(struct pd_event_choice *choice);
