/* Findings about the files of native code and of the kernel: missing, stripped, changed or damaged.
 * Each object is judged once, after its frames have been named. */
#pragma once

#include "health/findings.h"

/* The frames of one object, counted once for each sample that has them. */
struct pd_frame_counts {
    uint64_t all, unnamed, innermost_unnamed;
    double weight;         /* the share of all frames that are the object's */
    double unnamed_impact; /* of its frames that have no name */
};

/* Adds an `unnamed` finding, unless all of the object's frames have names. Where `reason` or
 * `why` is NULL, the search for its file gives one. */
perfdata_error *pd_add_unnamed(const struct pd_judge *judge, const struct pd_resolver *resolver,
                               const struct pd_frame_counts *counts, const char *reason,
                               const char *why, const char *remedy);

perfdata_error *pd_judge_native(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts);

/* How to get the file that an object of user code was mapped from. */
const char *pd_remedy_for_file(const struct pd_judge *judge, const struct pd_resolver *resolver);

perfdata_error *pd_judge_kernel(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts);
