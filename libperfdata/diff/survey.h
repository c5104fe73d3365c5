/* What a diff compares. It looks at the events and the totals of every run, before any sample is
 * read, and makes a comparison for each sampled event and each other measure. Each comparison gets
 * its name, its unit and the runs that serve for it. The time is linear in runs times events. */
#pragma once

#include "diff/state.h"

perfdata_error *pd_diff_survey(perfdata_diff *diff);

/* Whether a side takes all of each of its runs. */
static inline bool pd_is_whole(struct perfdata_diff_part part)
{
    return !part.from_ns && !part.to_ns && !part.where;
}
