/* Making findings, which are the rows of the view `health`.
 *
 * A finding names the cause that the evidence shows, and never guesses one. Its impact is the share
 * of the profile that it affects, from 0 to 1, which orders findings and decides which are worth a
 * warning. Findings that have the same remedy, word for word, are shown as one group. */
#ifndef PD_HEALTH_FINDINGS_H
#define PD_HEALTH_FINDINGS_H

#include "health/evidence.h"
#include "model/sink.h"
#include "symbols/symbolizer.h"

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

/* What is being judged. */
struct pd_judge {
    struct pd_sink *sink;
    const struct pd_symbolizer *symbolizer;
    const struct pd_evidence *evidence; /* NULL when names are added later */
    uint64_t samples;                   /* without the intervals */
    uint32_t object;                    /* whose names are being judged, or 0 */
};

struct pd_finding {
    const char *problem, *object, *reason;
    uint64_t count, total;
    double impact;
    const char *remedy;
};

double pd_share(uint64_t count, uint64_t total);

/* The format gives the finding's detail. */
perfdata_error *pd_add_finding(const struct pd_judge *judge, struct pd_finding finding,
                               const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds "COUNT of TOTAL things (SHARE) what", unless the count is 0. The impact is scaled by the
 * share. */
perfdata_error *pd_add_share(const struct pd_judge *judge, struct pd_finding finding,
                             const char *things, const char *what);

/* Whether any samples were unwound in that way, as --unwind spells it. */
bool pd_uses_unwind(const struct pd_judge *judge, const char *mode);

#endif
