/* The progress bar of an import or another change to a database, and stopping that on a signal. */
#pragma once

#include <perfdata.h>
#include <stdbool.h>

struct progress {
    size_t width; /* of the terminal; 0 without one */
    double next_draw;
    bool drawn;
};

void begin_progress(struct progress *progress);
perfdata_progress_fn show_progress;

/* Fails with `error`, if there is one. If a signal was its cause, that ends the program. */
void end_progress(struct progress *progress, perfdata_error *error);

/* These say that a database is locked, and cancel nothing. The context of the first is its path. */
perfdata_stop_fn mention_wait;
perfdata_progress_fn show_waits;

double seconds_now(void);
