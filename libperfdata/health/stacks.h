/* Findings about stacks that end early or have false callers. They take one pass over the tree. */
#pragma once

#include "health/files.h"

perfdata_error *pd_judge_stacks(const struct pd_judge *judge);

/* `counts` are of the frames that have no object. */
perfdata_error *pd_judge_unmapped(const struct pd_judge *judge,
                                  const struct pd_frame_counts *counts, uint64_t all_frames);
