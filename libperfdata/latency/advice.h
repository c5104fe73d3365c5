/* Saying what the latency report cannot know from a recording, and what to record instead. */
#ifndef PD_LATENCY_ADVICE_H
#define PD_LATENCY_ADVICE_H

#include "latency/delays.h"

/* Adds warnings to the rows. Fails if the recording has nothing to report on. */
perfdata_error *pd_advise(const struct pd_delays *delays, perfdata_rows *rows);

#endif
