/* Findings about stacks that end early, or that have addresses which nothing maps. */
#ifndef PD_HEALTH_STACKS_H
#define PD_HEALTH_STACKS_H

#include "health/unnamed.h"

perfdata_error *pd_judge_stacks(const struct pd_judge *judge);

/* `counts` are of the frames that have no object. */
perfdata_error *pd_judge_unmapped(const struct pd_judge *judge,
                                  const struct pd_frame_counts *counts, uint64_t all_frames);

#endif
