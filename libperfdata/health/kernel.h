/* Findings about the names of the kernel and of its modules. */
#ifndef PD_HEALTH_KERNEL_H
#define PD_HEALTH_KERNEL_H

#include "health/unnamed.h"

perfdata_error *pd_judge_kernel(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts);

#endif
