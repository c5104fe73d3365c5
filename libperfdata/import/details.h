/* The facts that only some samples have: tracepoint fields, a memory access, branches. */
#ifndef PD_IMPORT_DETAILS_H
#define PD_IMPORT_DETAILS_H

#include "import/events.h"
#include "unwind/builder.h"

/* Gives them to the builder's sink, for the sample with that number. */
perfdata_error *pd_add_details(struct pd_builder *builder, const struct pd_event_source *source,
                               struct pd_process *process, const struct pd_perf_sample *sample,
                               int64_t number);

#endif
