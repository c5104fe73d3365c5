/* Telling a caller how an import or another change is going, which lets it cancel that. */
#ifndef PD_BASE_PROGRESS_H
#define PD_BASE_PROGRESS_H

#include "base/base.h"

#include <perfdata/import.h>

/* `tell` may be NULL. */
static inline perfdata_error *pd_tell_progress(perfdata_progress_fn *tell, void *context,
                                               const struct perfdata_progress *progress)
{
    if (tell && tell(context, progress))
        return pd_error(PERFDATA_ERROR_CANCELLED, "the work was stopped; nothing was written");
    return NULL;
}

#endif
