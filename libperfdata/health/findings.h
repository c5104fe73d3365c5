/* Making findings, which are the rows of the view `health`.
 *
 * A finding names the cause that the evidence shows, and never guesses one. Its impact is the share
 * of the profile that it affects, from 0 to 1, which orders findings and decides which are worth a
 * warning. Findings that have the same remedy, word for word, are shown as one group. */
#pragma once

#include "base/numbers.h"
#include "health/remedies.h"
#include "model/sink.h"
#include "symbols/symbolizer.h"
#include "unwind/unwind.h"

/* What an import counts as it goes, for the health of the recording to be judged by. */

struct pd_losses {
    uint64_t lost_records, lost_by_event, lost_in_hardware;
    uint64_t throttles, throttled_ns, throttled_samples;
};

/* perf ends a recording with each event's total of what the LOST records have already counted. */
static inline uint64_t pd_lost_samples(const struct pd_losses *losses)
{
    return MAX(losses->lost_records, losses->lost_by_event) + losses->lost_in_hardware;
}

/* Numbers of samples. */
struct pd_stack_faults {
    uint64_t cuts[PD_CUT_COUNT];
    uint64_t in_guests, without_callers;
    uint64_t
        bare_tracepoints; /* of those without callers; they are there for their times and fields */
    uint64_t execs, restored, joined;
    bool cannot_unwind;   /* some of those without callers have copied stacks */
    struct pd_map broken; /* by stack * PD_END_COUNT + how it ends */
};

/* Why records may be missing between the two ends of an interval or a system call. */
enum pd_doubt { PD_DOUBT_NONE, PD_DOUBT_LOST, PD_DOUBT_PAUSED, PD_DOUBT_THINNED, PD_DOUBTS };

/* An event is thinned if it has samples of only some of its occurrences. */
struct pd_interval_faults {
    uint64_t by_doubt[PD_DOUBTS]; /* only those without any are written */
    uint64_t stackless;           /* of the written */
    uint64_t unreturned;
    double written_ns, unreturned_ns; /* the second is an upper bound */
    bool records_switches, has_thinned_switches, has_thinned_wakeups, misses_cpus;
};

struct pd_call_faults {
    uint64_t by_doubt[PD_DOUBTS]; /* only those without any have a duration */
};

struct pd_span_faults {
    uint64_t by_doubt[PD_DOUBTS]; /* of those from probes; only those without any are written */
    bool is_thinned;
    uint64_t logged, strangers; /* in the recording's time; and of those, in no recorded thread */
};

struct pd_evidence {
    const struct pd_header *header;
    const struct pd_losses *losses;
    const struct pd_stack_faults *stacks;
    const struct pd_interval_faults *intervals;
    const struct pd_call_faults *calls;
    const struct pd_span_faults *spans;
    uint64_t commands, commands_without_arguments;
    uint64_t stragglers; /* records that came too late for their place in time */
};

/* The impact of what does not distort the profile, and of what the user must hear of. */
#define PD_MINOR 0.0
#define PD_CERTAIN 1.0

/* What is being judged. */
struct pd_judge {
    struct pd_sink *sink;
    const struct pd_symbolizer *symbolizer;
    const struct pd_evidence *evidence; /* NULL when names are added later */
    const struct pd_remedies *remedies;
    uint64_t samples; /* without the intervals */
    uint32_t object;  /* whose names are being judged, or 0 */
};

struct pd_finding {
    const char *problem, *object, *reason;
    uint64_t count, total;
    double impact;
    const char *remedy;
};

double pd_share(uint64_t count, uint64_t total);

/* As in "12.5%", and "under 0.1%" for a share that is not nothing. */
struct pd_figure pd_share_text(double share);

/* The format gives the finding's detail. */
perfdata_error *pd_add_finding(const struct pd_judge *judge, struct pd_finding finding,
                               const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds "COUNT of TOTAL things (SHARE) what", unless the count is 0. The impact is scaled by the
 * share. */
perfdata_error *pd_add_share(const struct pd_judge *judge, struct pd_finding finding,
                             const char *things, const char *what);

/* Whether any samples were unwound in that way, as --unwind spells it. */
bool pd_uses_unwind(const struct pd_judge *judge, const char *mode);
