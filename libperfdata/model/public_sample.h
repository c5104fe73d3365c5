/* A sample as the public interface shows it. */
#pragma once

#include "model/snapshot.h"

#include <perfdata/samples.h>

/* All zero is empty. It serves one sample after another. */
struct pd_shown_sample {
    struct perfdata_sample sample;
    VEC(struct perfdata_frame) frames;
    VEC(const struct perfdata_frame *) pointers;
};

/* Sets all but the ids and the fields. The text is that of the arguments. */
perfdata_error *pd_show_sample(struct pd_shown_sample *shown, const struct pd_profile *profile,
                               const struct pd_sample *sample, const char *event,
                               const struct pd_task *task);
void pd_shown_sample_free(struct pd_shown_sample *shown);
