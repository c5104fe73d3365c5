/* Findings about the files of native code: missing, stripped, changed or damaged. */
#ifndef PD_HEALTH_FILES_H
#define PD_HEALTH_FILES_H

#include "health/unnamed.h"

perfdata_error *pd_judge_native(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts);

/* Adds those about debug information that was found, and could not be used. */
perfdata_error *pd_judge_debug_information(const struct pd_judge *judge,
                                           const struct pd_resolver *resolver,
                                           const struct pd_native *native,
                                           const struct pd_frame_counts *counts);

/* How to get the file that an object of user code was mapped from. */
const char *pd_remedy_for_file(const struct pd_resolver *resolver);

#endif
