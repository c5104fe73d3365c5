/* The facts that only some samples have: tracepoint fields, a memory access, branches. */
#ifndef PD_IMPORT_DETAILS_H
#define PD_IMPORT_DETAILS_H

#include "import/events.h"
#include "import/queue.h"

/* Whether it has any but branches. */
bool pd_has_details(const struct pd_event_source *source, const struct pd_perf_sample *sample);

/* Gives them to the sink, for the sample with that number. */
perfdata_error *pd_add_details(struct pd_sink *sink, const struct pd_events *events,
                               const struct pd_unwound *unwound, int64_t number);

#endif
