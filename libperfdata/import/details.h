/* The facts that only some samples have: tracepoint fields, a memory access, branches. */
#ifndef PD_IMPORT_DETAILS_H
#define PD_IMPORT_DETAILS_H

#include "import/queue.h"

bool pd_has_access(const struct pd_perf_sample *sample);

/* Gives them to the sink, for the sample with that number. */
perfdata_error *pd_add_details(struct pd_sink *sink, const struct pd_pending_sample *pending,
                               int64_t number);

#endif
