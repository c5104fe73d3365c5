/* A caller's way to cancel long work. All zero never stops. */
#pragma once

#include "base/base.h"

#include <perfdata/import.h>

struct pd_stop {
    perfdata_stop_fn *wanted;
    void *context;
};

NEVER_NULL static inline perfdata_error *pd_stopped(void)
{
    return pd_error(PERFDATA_ERROR_CANCELLED, "the question was cancelled");
}

static inline perfdata_error *pd_stop_check(struct pd_stop stop)
{
    return stop.wanted && stop.wanted(stop.context) ? pd_stopped() : NULL;
}

/* For a loop of short steps: asks at step 0, and then now and again. */
static inline perfdata_error *pd_stop_check_at(struct pd_stop stop, size_t step)
{
    return step % 1024 ? NULL : pd_stop_check(stop);
}

/* `tell` may be NULL. */
static inline perfdata_error *pd_tell_progress(perfdata_progress_fn *tell, void *context,
                                               const struct perfdata_progress *progress)
{
    if (tell && tell(context, progress))
        return pd_error(PERFDATA_ERROR_CANCELLED, "the work was stopped; nothing was written");
    return NULL;
}
