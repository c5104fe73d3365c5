/* A trend for people and for programs. doc/trend.md lists the keys, which must never change. */
#ifndef PD_TREND_WRITE_H
#define PD_TREND_WRITE_H

#include "trend/state.h"

/* As text, Markdown or a page. The options have a limit. */
perfdata_error *pd_write_trend(const perfdata_trend *trend,
                               const struct perfdata_diff_write_options *options, FILE *out);

perfdata_error *pd_write_trend_json(const perfdata_trend *trend, FILE *out);

#endif
