/* Writing the rows of `health`: how far a recording can be trusted, and what would make it better.
 *
 * A finding names the cause that the evidence shows, and never guesses one. Its impact is the share
 * of the profile that it affects, from 0 to 1, which orders findings and decides which are worth a
 * warning. Findings that have the same remedy, word for word, are shown as one group. */
#ifndef PD_IMPORT_FINDINGS_H
#define PD_IMPORT_FINDINGS_H

#include "import/importer.h"

/* The impact of what does not distort the profile, and of what the user must hear of. */
#define PD_MINOR 0.0
#define PD_CERTAIN 1.0

struct pd_health {
    const char *problem, *object, *reason;
    uint64_t count, total;
    double impact;
    const char *remedy;
};

/* The frames of one object, counted once for each sample that has them. */
struct pd_frame_counts {
    uint64_t all, unnamed, innermost_unnamed;
    double weight;         /* the share of all frames that are the object's */
    double unnamed_impact; /* of its frames that have no name */
};

double pd_share(uint64_t count, uint64_t total);

/* The format gives the finding's detail. */
perfdata_error *pd_add_finding(struct pd_importer *importer, struct pd_health finding,
                               const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds "COUNT of TOTAL things (SHARE) what", unless the count is 0. The impact is scaled by the
 * share. */
perfdata_error *pd_add_share(struct pd_importer *importer, struct pd_health finding,
                             const char *things, const char *what);

/* Adds an `unnamed` finding, unless all of the object's frames have names. Where `reason` or
 * `why` is NULL, the search for its file gives one. */
perfdata_error *pd_add_unnamed(struct pd_importer *importer, const struct pd_resolver *resolver,
                               const struct pd_frame_counts *counts, const char *reason,
                               const char *why, const char *remedy);

/* Each adds the findings about the names of one object of its kind. */
perfdata_error *pd_judge_jit(struct pd_importer *importer, const struct pd_resolver *resolver,
                             const struct pd_frame_counts *counts);
perfdata_error *pd_judge_kernel(struct pd_importer *importer, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts);

/* Adds the findings about stacks that were cut at a depth limit. */
perfdata_error *pd_judge_depth(struct pd_importer *importer);

#endif
