/* A picture of one series, with its fit and its changes; and what a run is called. */
#ifndef PD_TREND_PLOT_H
#define PD_TREND_PLOT_H

#include "base/figures.h"
#include "trend/state.h"

/* As the view `recordings` has it. */
struct pd_figure pd_run_date(const struct pd_trend_run *run);

/* The tags, or else the label, that tell a run from the one before it; or else its date. Returns
 * NULL when memory runs out. */
const char *pd_run_name(struct pd_arena *arena, const perfdata_trend *trend, size_t place);

/* As inline SVG, for a page with the flame graph's style. */
perfdata_error *pd_put_plot(FILE *out, const perfdata_trend *trend,
                            const struct pd_trend_series *series);

#endif
