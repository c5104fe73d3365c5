/* The health of a recording: how far it can be trusted, and what would make it better. The findings
 * go to the sink, whose samples have all come and whose frames the symbolizer has named. */
#pragma once

#include "health/findings.h"
#include "model/sink.h"
#include "symbols/symbolizer.h"

/* With no `evidence`, as when names are added later, it judges only the names of the objects that
 * the symbolizer gave new ones. */
perfdata_error *pd_judge_health(struct pd_sink *sink, const struct pd_symbolizer *symbolizer,
                                const struct pd_evidence *evidence);
