/* Findings about samples and intervals that are missing or out of place. */
#ifndef PD_HEALTH_SAMPLING_H
#define PD_HEALTH_SAMPLING_H

#include "health/findings.h"

perfdata_error *pd_judge_sampling(const struct pd_judge *judge);

#endif
