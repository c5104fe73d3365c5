/* Handing a sink what the instructions of the sampled functions access in memory. */
#pragma once

#include "model/sink.h"
#include "symbols/symbolizer.h"

/* The symbolizer has finished. */
perfdata_error *pd_hand_over_members(struct pd_sink *sink, const struct pd_symbolizer *symbolizer);
