/* The measures that runs are compared by. The program uses this too, so it needs no other header of
 * the library. */
#pragma once

#include <perfdata/diff.h>
#include <string.h>

static const struct pd_measure {
    const char *name, *title;
    const char *event, *unit; /* NULL for the processor's, which is any sampled event */
} pd_measures[PERFDATA_MEASURES] = {
    [PERFDATA_MEASURE_CPU] = {"cpu", "processor time"},
    [PERFDATA_MEASURE_ELAPSED] = {"elapsed", "elapsed time", "elapsed", "nanoseconds"},
    [PERFDATA_MEASURE_MEMORY] = {"memory", "peak memory", "resident", "bytes"},
};

/* The measure that an event stands for. Accepts NULL. */
static inline enum perfdata_measure pd_measure_of(const char *event)
{
    for (enum perfdata_measure measure = 0; event && measure < PERFDATA_MEASURES; measure++)
        if (pd_measures[measure].event && !strcmp(pd_measures[measure].event, event))
            return measure;
    return PERFDATA_MEASURE_CPU;
}
