/* Findings about JIT code: sources that are lacking or broken, and code that none of them has. */
#ifndef PD_HEALTH_JIT_H
#define PD_HEALTH_JIT_H

#include "health/unnamed.h"

perfdata_error *pd_judge_jit(const struct pd_judge *judge, const struct pd_resolver *resolver,
                             const struct pd_frame_counts *counts);

#endif
