/* The tables of the index that sum up stacks by function: _totals, _calls, _sampled and _presence.
 * They take one walk through the sampled stacks, and one more for each further event. */
#ifndef PD_STORE_CENSUS_H
#define PD_STORE_CENSUS_H

#include "model/sink.h"
#include "store/pack.h"
#include "store/writer.h"

struct pd_census;

/* Starts the first walk, on threads of its own if there are several `jobs`. The sink has all the
 * recording's weights, and all its frames have names. Neither they nor `names` may change until the
 * census is freed, which the caller does even on failure. */
perfdata_error *pd_census_start(const struct pd_sink *sink, const struct pd_name_ids *names,
                                const struct pd_ids *ids, unsigned jobs, struct pd_census **census);

/* Writes each block of stacks as soon as it is counted, and then the sums. */
perfdata_error *pd_census_write(struct pd_census *census, struct pd_making *making);

void pd_census_free(struct pd_census *const *census);

#endif
