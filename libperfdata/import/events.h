/* The events of a recording that is being imported: from perf's attributes to the model's events.
 */
#ifndef PD_IMPORT_EVENTS_H
#define PD_IMPORT_EVENTS_H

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
};

/* How to treat the samples of an event. */
struct pd_event_source {
    const struct pd_attr *attr; /* NULL for the derived off-cpu event */
    const struct pd_tracepoint *tracepoint;
    enum perfdata_unwind unwind;
    enum pd_role role;
};

/* Set the first members and zero the rest. */
struct pd_events {
    struct pd_recording *recording; /* gets an event for each source */
    const struct pd_header *header;
    enum perfdata_unwind wanted;

    VEC(struct pd_event_source) sources; /* by number - 1 */
    VEC(uint32_t) of_attr;               /* numbers, by the attr's index */
    uint32_t off_cpu;
};

/* These set `*number`, and can move the sources. */
perfdata_error *pd_event_of(struct pd_events *events, const struct pd_attr *attr, uint32_t *number);
perfdata_error *pd_off_cpu_event(struct pd_events *events, uint32_t *number);

static inline struct pd_event_source *pd_event_source(const struct pd_events *events,
                                                      uint32_t number)
{
    return &events->sources.items[number - 1];
}

/* Fails if the wanted way of unwinding suits no event. */
perfdata_error *pd_events_check_unwind(const struct pd_events *events);

/* Fills in the recording's events from what is known by now. */
perfdata_error *pd_events_describe(struct pd_events *events);

void pd_events_free(struct pd_events *events);

#endif
