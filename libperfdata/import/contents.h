/* Handing a sink what makes a database independent of the recorded files: the code of the sampled
 * functions, what their source files must be like, and on request the text of those and
 * the members that the code accesses. */
#pragma once

#include "model/sink.h"
#include "symbols/symbolizer.h"

/* The symbolizer has finished. */
perfdata_error *pd_hand_over_contents(struct pd_sink *sink, const struct pd_symbolizer *symbolizer);
