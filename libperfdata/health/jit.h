/* Findings about JIT code: sources that are lacking or broken, and code that none of them has. */
#pragma once

#include "health/files.h"

perfdata_error *pd_judge_jit(const struct pd_judge *judge, const struct pd_resolver *resolver,
                             const struct pd_frame_counts *counts);
