/* A finished trend as text, Markdown or JSON, or as a page with a plot of each series that changed.
 * doc/trend.md lists the keys of the JSON, which must never change. */
#pragma once

#include "trend/state.h"

enum { PD_TREND_LIMIT = 40 }; /* by default */

/* As text, Markdown or a page. The options have a limit. */
perfdata_error *pd_write_trend(const perfdata_trend *trend,
                               const struct perfdata_diff_write_options *options, FILE *out);

/* What the page has, for the explorer. */
perfdata_error *pd_write_linked_trend(const perfdata_trend *trend, bool full_names, FILE *out);

perfdata_error *pd_write_trend_json(const perfdata_trend *trend, FILE *out);
