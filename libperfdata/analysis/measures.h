/* What a run has of each measure.
 *
 * A run can have the exact total of a measure, from whoever ran it, and the events that say which
 * functions it went to. `compare --together` measures processor time in some runs and the rest in
 * others, so a run that has only some of the totals serves only for those. */
#pragma once

#include "analysis/measure_table.h"
#include "analysis/selection.h"

struct pd_run_measures {
    uint64_t totals[PERFDATA_MEASURES]; /* may be 0 */
    bool has_functions[PERFDATA_MEASURES];
    bool is_usual[PERFDATA_MEASURES]; /* it is judged without being asked for */
    bool sees_frees, sees_waiters;
    bool infers, has_inferred; /* its import had all it takes to; and it did */
};

/* The selection is of one recording. It is loaded if the recording has waits. */
perfdata_error *pd_find_measures(perfdata_selection *selection, struct pd_run_measures *measures);

static inline bool pd_ran_together(const struct pd_run_measures *run)
{
    return run->totals[PERFDATA_MEASURE_CPU] && !run->totals[PERFDATA_MEASURE_ELAPSED];
}

static inline bool pd_serves_for(const struct pd_run_measures *run, enum perfdata_measure measure)
{
    return measure == PERFDATA_MEASURE_CPU
               ? run->totals[measure] || !run->totals[PERFDATA_MEASURE_ELAPSED]
               : !pd_ran_together(run);
}

/* Runs that differ in this can be compared only as they were recorded. `runs` is a vector of
 * structs with `measures`. */
#define PD_DIFFER_IN_INFERENCE(runs)                                                               \
    ({                                                                                             \
        bool any_lacks = false, any_has = false;                                                   \
        VEC_FOREACH (each, runs) {                                                                 \
            any_lacks |= !each->measures.infers;                                                   \
            any_has |= each->measures.has_inferred;                                                \
        }                                                                                          \
        any_lacks &&any_has;                                                                       \
    })

#define PD_INFERENCE_NOTE "Only some runs have inferred frames, so those are left out of all."

/* Whether an event was only recorded so that another measure can be worked out. */
bool pd_only_serves(const struct pd_run_measures *run, const char *event);

/* The flag of a filter that only sampled events can take, or NULL. */
const char *pd_filter_needs_sampled(const struct perfdata_filter *filter);

/* Whether the exact total of processor time is that of an event's samples. */
static inline bool pd_is_clock(const char *event)
{
    return pd_starts_with(event, "cpu-clock") || pd_starts_with(event, "task-clock");
}
