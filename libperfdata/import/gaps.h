/* The stretches of time in which samples were lost, or were not taken because of throttling. */
#ifndef PD_IMPORT_GAPS_H
#define PD_IMPORT_GAPS_H

#include "health/evidence.h"
#include "import/events.h"
#include "import/spans.h"
#include "model/sink.h"

/* Set the first members and zero the rest. */
struct pd_gaps {
    struct pd_sink *sink;
    struct pd_events *events;
    perfdata_reader *reader;
    struct pd_spans *spans; /* which are told of losses */

    struct pd_losses losses;
    struct pd_map throttled;   /* by stream: since when */
    struct pd_map last_on_cpu; /* the time of each CPU's last sample */
};

static inline perfdata_error *pd_gaps_note_sample(struct pd_gaps *gaps, int32_t cpu, uint64_t time)
{
    return cpu >= 0 ? pd_map_set(&gaps->last_on_cpu, cpu, time) : NULL;
}

/* Takes a record of a loss, or of the start or the end of throttling. */
perfdata_error *pd_gaps_add(struct pd_gaps *gaps, const struct pd_record *record);
perfdata_error *pd_gaps_finish(struct pd_gaps *gaps);
void pd_gaps_free(struct pd_gaps *gaps);

#endif
