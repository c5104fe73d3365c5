/* The plot of a series, as inline SVG for a page with the flame graph's style. */
#pragma once

#include "trend/state.h"

/* With `has_links`, a change and a run have attributes by which the explorer goes to them. */
perfdata_error *pd_plot_series(FILE *out, const perfdata_trend *trend,
                               const struct pd_trend_series *series, bool has_links);

/* Those of a change: the runs before it and after it as tags, and its function. */
void pd_put_change_link(FILE *out, const perfdata_trend *trend,
                        const struct pd_trend_change *change);
