/* The events of a recording that is being imported: from perf's attributes to the model's events.
 */
#pragma once

#include "format/record.h"
#include "format/tracing.h"
#include "model/recording.h"

#include <perfdata/import.h>

enum pd_role {
    PD_ROLE_NONE,
    PD_ROLE_SWITCH,
    PD_ROLE_WAKEUP,
    PD_ROLE_CALL_ENTRY,
    PD_ROLE_CALL_EXIT,
    PD_ROLE_BPF_OFF_CPU,
    PD_ROLE_EXEC,
    PD_ROLE_FAULT, /* with its address */
    PD_ROLE_RSS,
};

/* How to treat the samples of an event. */
struct pd_event_source {
    const struct pd_attr *attr; /* NULL for the derived off-cpu event */
    const struct pd_tracepoint *tracepoint;
    enum perfdata_unwind unwind;
    enum pd_role role;
    bool is_exact; /* a sample has said so */
};

/* Set the first members and zero the rest. */
struct pd_events {
    struct pd_recording *recording; /* gets an event for each source */
    const struct pd_header *header;
    enum perfdata_unwind wanted;

    VEC(struct pd_event_source) sources; /* by number - 1 */
    VEC(uint32_t) of_attr;               /* numbers, by the attr's index */
    uint32_t off_cpu;
    unsigned thinnable_roles; /* a bit for each that an event which may be thinned has */
};

/* These set `*number`, and can move the sources. */
perfdata_error *pd_event_of(struct pd_events *events, const struct pd_attr *attr, uint32_t *number);
perfdata_error *pd_off_cpu_event(struct pd_events *events, uint32_t *number);

static inline struct pd_event_source *pd_event_source(const struct pd_events *events,
                                                      uint32_t number)
{
    return &events->sources.items[number - 1];
}

/* Whether the event has samples of only some of its occurrences. -F does that to a tracepoint once
 * it comes faster than the rate, and -c does with --no-period. */
static inline bool pd_may_be_thinned(const struct pd_attr *attr)
{
    return attr->flags & ATTR_FREQUENCY || attr->period > 1;
}

static inline bool pd_shows_thinning(const struct pd_perf_sample *sample)
{
    return pd_may_be_thinned(sample->attr) &&
           (sample->period > 1 || !(sample->attr->sample_type & SAMPLE_PERIOD));
}

/* Whether its thread was certainly outside the kernel. A counter's sample can be written late. */
static inline bool pd_ran_user_code(const struct pd_perf_sample *sample)
{
    return sample->mode == MODE_USER && pd_counts_time(sample->attr);
}

/* Fails if the wanted way of unwinding suits no event. */
perfdata_error *pd_events_check_unwind(const struct pd_events *events);

/* Fills in the recording's events from what is known by now. */
perfdata_error *pd_events_describe(struct pd_events *events);

void pd_events_free(struct pd_events *events);
