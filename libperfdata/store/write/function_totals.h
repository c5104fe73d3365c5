/* The tables of the index that sum up stacks by function: _totals, _calls, _sampled and _presence.
 * They take one walk through the sampled stacks, and one more for each further event. */
#pragma once

#include "model/sink.h"
#include "store/schema/pack.h"
#include "store/write/writer.h"

struct pd_function_totals;

/* Starts the first walk, on threads of its own if there are several `jobs`. The sink has all the
 * recording's stack costs, and all its frames have names. Neither they nor `names` may change until
 * the totals is freed, which the caller does even on failure. */
perfdata_error *pd_function_totals_start(const struct pd_sink *sink,
                                         const struct pd_name_ids *names, const struct pd_ids *ids,
                                         unsigned jobs, struct pd_function_totals **totals);

/* Writes each block of stacks as soon as it is counted, and then the sums. */
perfdata_error *pd_function_totals_write(struct pd_function_totals *totals,
                                         struct pd_row_output *output);

void pd_function_totals_free(struct pd_function_totals *const *totals);
