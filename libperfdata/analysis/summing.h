/* Adding up stored recordings, so that a function is one in the sum whatever each run calls it. */
#ifndef PD_ANALYSIS_SUMMING_H
#define PD_ANALYSIS_SUMMING_H

#include "base/stop.h"
#include "model/sum.h"
#include "store/choice.h"

/* The caller frees the sum, even on failure. */
perfdata_error *pd_sum_recordings(perfdata_db *db, const pd_recording_ids *ids, struct pd_stop stop,
                                  struct pd_sum *sum);

#endif
