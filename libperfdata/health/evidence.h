/* What an import counts as it goes, for the health of the recording to be judged by. */
#ifndef PD_HEALTH_EVIDENCE_H
#define PD_HEALTH_EVIDENCE_H

#include "unwind/unwind.h"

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
    bool records_switches, has_thinned_switches, has_thinned_wakeups, misses_cpus;
};

struct pd_call_faults {
    uint64_t by_doubt[PD_DOUBTS]; /* only those without any have a duration */
};

struct pd_evidence {
    const struct pd_header *header;
    const struct pd_losses *losses;
    const struct pd_stack_faults *stacks;
    const struct pd_interval_faults *intervals;
    const struct pd_call_faults *calls;
    uint64_t stragglers; /* records that came too late for their place in time */
};

#endif
