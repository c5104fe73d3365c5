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

/* Remedies that several findings share. */
#define PD_LARGER_BUFFER "record with a larger buffer (-m 1024) or a lower rate (-F)"
#define PD_FRAME_POINTERS                                                                          \
    "code without frame pointers is on the stack: build with -fno-omit-frame-pointer, or record "  \
    "with --call-graph dwarf"
#define PD_NO_MAPPINGS                                                                             \
    "none is needed for a few, taken during an exec; else record as a user who may read "          \
    "/proc/PID/maps, without --synth"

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

/* Whether any samples were unwound in that way. */
bool pd_uses_unwind(const struct pd_importer *importer, enum perfdata_unwind mode);

/* Each adds the findings about the names of one object of its kind. */
typedef perfdata_error *pd_judge_fn(struct pd_importer *importer,
                                    const struct pd_resolver *resolver,
                                    const struct pd_frame_counts *counts);
pd_judge_fn pd_judge_native, pd_judge_jit, pd_judge_kernel;

/* Adds those about debug information that was found, and could not be used. */
perfdata_error *pd_judge_debug_information(struct pd_importer *importer,
                                           const struct pd_resolver *resolver,
                                           const struct pd_native *native,
                                           const struct pd_frame_counts *counts);

/* How to get the file that an object of user code was mapped from. */
const char *pd_remedy_for_file(const struct pd_resolver *resolver);

perfdata_error *pd_judge_stacks(struct pd_importer *importer);

/* `counts` are of the frames that have no object. */
perfdata_error *pd_judge_unmapped(struct pd_importer *importer,
                                  const struct pd_frame_counts *counts, uint64_t all_frames);

#endif
