/* The progress bar of an import, and stopping the import on a signal. */
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include <perfdata.h>
#include <stdbool.h>

struct progress {
    size_t width; /* of the terminal; 0 without one */
    double next_draw, next_notice;
    bool drawn;
    int64_t first_id; /* of the recordings imported so far */
};

void begin_progress(struct progress *progress);
perfdata_progress_fn show_progress;

/* If a signal cancelled the import, this says so and lets the signal end the program. */
void end_progress(struct progress *progress, const perfdata_error *error);

double seconds_now(void);

#endif
